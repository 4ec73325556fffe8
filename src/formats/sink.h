#pragma once

#include <cstddef>
#include <vector>

#include "base/batch.h"
#include "base/staged_file.h"

namespace tokenmill {

// Writes some of one shard's files. They take their names at commit(), or never.
class Sink {
 public:
  virtual ~Sink() = default;

  // Appends the kept rows from `begin` up to `end`.
  virtual void write(const Batch& batch, std::size_t begin, std::size_t end) = 0;
  virtual void commit(std::vector<FileSummary>& files) = 0;
};

}  // namespace tokenmill
