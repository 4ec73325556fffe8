#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tokenmill/loader.h"

// The measurement of `tokenmill bench io`. docs/bench.md has the method.

namespace tokenmill::loader {

struct ReadTrial {
  std::vector<std::filesystem::path> files;  // They are only read.
  Io io = Io::kPread;
  std::uint64_t block_bytes = 0;
  std::uint64_t depth = 1;  // Made up with threads, where the path's queue is not as deep.
  // With 0 the files leave the page cache first, and no block is read twice. Otherwise so many of
  // their first bytes are read into it, and then over and over.
  std::uint64_t warm_bytes = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
};

struct ReadFigures {
  std::uint64_t reads = 0;
  std::uint64_t threads = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  std::uint64_t device_bytes = 0;  // What the system counts as read from storage meanwhile.
  double median_latency = 0;       // In seconds, to within 2%.
  double p99_latency = 0;
  std::vector<std::string> fallbacks;  // If there are any, it is not that path that was measured.
};

// `poll` is called often, and may throw to stop it.
ReadFigures time_random_reads(const ReadTrial& trial, const std::function<void()>& poll);

}  // namespace tokenmill::loader
