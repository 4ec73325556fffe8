#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "formats/shards/record_shape.h"
#include "formats/sink.h"

namespace tokenmill {

// Finds the kept fields that no document has, in an input that can't be read ahead. Any number of
// threads may use one.
class FieldWatch {
 public:
  explicit FieldWatch(const RecordShape& shape) : shape_(shape), unseen_(shape.fields) {}

  // The watch must outlive the result.
  std::unique_ptr<Sink> around(std::unique_ptr<Sink> sink);
  void observe(const Batch& batch, std::size_t begin, std::size_t end);
  [[nodiscard]] std::vector<std::string> unseen() const;

 private:
  RecordShape shape_;
  mutable std::mutex mutex_;
  std::vector<std::string> unseen_;
};

}  // namespace tokenmill
