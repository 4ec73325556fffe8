#pragma once

#include <cstdint>

#include "gpu/bpe/split_kernel.h"

// These close the gaps between the ids. The result is all ids, and then two words for each kStop:
// how many ids come before it, and its place in the text.

namespace tokenmill::gpu {

inline constexpr std::uint32_t kGatherTile = 64;

struct CountTiles {
  Span<const std::uint32_t> ids;
  // Each tile's ids, each tile's words for stops, and a zero: one prefix sum then places them all.
  Span<std::uint32_t> counts;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t tile) const {
    std::uint32_t tokens = 0;
    std::uint32_t stops = 0;
    for (std::uint64_t at = tile * kGatherTile; at < (tile + 1) * kGatherTile && at < ids.size();
         ++at) {
      tokens += ids[at] < kStop ? 1 : 0;
      stops += ids[at] == kStop ? 1 : 0;
    }
    counts[tile] = tokens;
    counts[(counts.size() / 2) + tile] = 2 * stops;
    if (tile == 0) counts[counts.size() - 1] = 0;
  }
};

struct GatherTiles {
  Span<const std::uint32_t> ids;
  Span<const std::uint32_t> sums;
  Span<std::uint32_t> result;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t tile) const {
    std::uint32_t next_id = sums[tile];
    std::uint32_t next_stop = sums[(sums.size() / 2) + tile];
    for (std::uint64_t at = tile * kGatherTile; at < (tile + 1) * kGatherTile && at < ids.size();
         ++at) {
      const std::uint32_t id = ids[at];
      if (id < kStop) {
        result[next_id++] = id;
      } else if (id == kStop) {
        result[next_stop++] = next_id;
        result[next_stop++] = static_cast<std::uint32_t>(at);
      }
    }
  }
};

// Writes to pinned memory, a warp's words side by side. For a copy the host would have to wait a
// second time, to learn the size.
struct DeliverResult {
  Span<const std::uint32_t> sums;
  Span<const std::uint32_t> result;
  Span<std::uint32_t> host_result;
  Span<std::uint32_t> host_sizes;  // Of the ids, and of all.
  std::uint64_t threads;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const std::uint32_t words = sums[sums.size() - 1];
    for (std::uint64_t i = thread; i < words; i += threads) host_result[i] = result[i];
    if (thread != 0) return;
    host_sizes[0] = sums[sums.size() / 2];
    host_sizes[1] = words;
  }
};

}  // namespace tokenmill::gpu
