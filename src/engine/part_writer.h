#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/batch.h"
#include "engine/shard.h"

namespace tokenmill {

// Takes the documents of one part of a task.
class PartWriter {
 public:
  virtual ~PartWriter() = default;

  // The kept rows from `begin` up to `end`, of a batch that follows `lines_before` lines of input
  // number `input`.
  virtual void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
                     std::uint64_t lines_before) = 0;
  // Once this returns, the files are on disk under their names.
  virtual std::vector<ManifestShard> commit() = 0;
};

}  // namespace tokenmill
