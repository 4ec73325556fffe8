#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "base/buffer.h"
#include "base/staged_file.h"

namespace tokenmill {

// Bytes that wait to become a row group. All the process's spools together keep a bounded amount in
// memory, and the rest in staged files that are never committed.
class RowSpool {
 public:
  RowSpool(Staging staging, std::filesystem::path name)
      : staging_(std::move(staging)), name_(std::move(name)) {}
  RowSpool(const RowSpool&) = delete;
  RowSpool& operator=(const RowSpool&) = delete;
  ~RowSpool() { take_held(); }

  void append(std::string_view bytes);
  [[nodiscard]] std::size_t size() const { return held_.size() + (file_ ? file_->size() : 0); }
  // Leaves it empty.
  Buffer<char> take();

 private:
  Buffer<char> take_held();

  Staging staging_;
  std::filesystem::path name_;
  std::optional<StagedFile> file_;
  Buffer<char> held_;  // Follows what the file has.
};

}  // namespace tokenmill
