#pragma once

#include <cstdint>

#include "gpu/device/span.h"

namespace tokenmill::gpu {

// A thread's values: one 64-byte stretch of memory.
inline constexpr std::uint64_t kSumTile = 16;

struct SumTiles {
  Span<const std::uint32_t> values;
  Span<std::uint32_t> sums;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t tile) const {
    std::uint32_t sum = 0;
    for (std::uint64_t i = tile * kSumTile; i < (tile + 1) * kSumTile && i < values.size(); ++i) {
      sum += values[i];
    }
    sums[tile] = sum;
  }
};

struct SumWithinTiles {
  Span<std::uint32_t> values;
  Span<const std::uint32_t> before;  // For each tile. Empty if there is only one.

  TOKENMILL_ANYWHERE void operator()(std::uint64_t tile) const {
    std::uint32_t sum = before.size() == 0 ? 0 : before[tile];
    for (std::uint64_t i = tile * kSumTile; i < (tile + 1) * kSumTile && i < values.size(); ++i) {
      const std::uint32_t value = values[i];
      values[i] = sum;
      sum += value;
    }
  }
};

}  // namespace tokenmill::gpu
