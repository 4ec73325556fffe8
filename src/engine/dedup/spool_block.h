#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/batch.h"
#include "engine/job.h"

// A batch as it waits between signing and its verdicts. Private to one version of tokenmill.

namespace tokenmill {

// The packed batch follows.
struct BlockHeader {
  std::uint64_t checksum = 0;
  std::uint64_t packed_bytes = 0;
  std::uint64_t range = 0;
  std::uint64_t lines_before = 0;  // In the range.
  std::uint64_t rows = 0;

  // With the block's offset in its file, so that it is sound only there.
  [[nodiscard]] std::uint64_t checksum_of(std::string_view packed, std::uint64_t offset) const;
};

// Compresses the rejects, and the rows from `first_row` on, into Batch::scratch.
void pack_batch(const Job& job, std::size_t first_row, Batch& batch);

// Of a whole, sound block in Batch::raw.
std::size_t unpacked_size(const Batch& batch);

// From a whole, sound block in Batch::raw. The batch already has its rows, with the verdicts in
// them. Their lines are counted from the start of the range.
void unpack_batch(const Job& job, Batch& batch);

}  // namespace tokenmill
