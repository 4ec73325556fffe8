#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

// A document that stayed, and those that were dropped for matching it.
struct Cluster {
  Origin kept;
  std::uint64_t duplicates = 0;
  std::vector<Origin> first_duplicates;
};

// The largest clusters in a duplicates.jsonl, the largest first, with their exact sizes. It counts
// `counters` clusters at a time, so it can miss only one with under 1 in `counters` of the lines.
// `tick` is called often, and may throw.
std::vector<Cluster> largest_clusters(const std::filesystem::path& log, std::size_t count,
                                      const std::function<void()>& tick,
                                      std::size_t counters = std::size_t{1} << 20);

}  // namespace tokenmill
