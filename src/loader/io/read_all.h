#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <span>

#include "loader/io/read_queue.h"

namespace tokenmill::loader {

// A depth at which a disk is busy.
inline constexpr std::size_t kUsualDepth = 128;

struct PlannedRead {
  const RangeReader* file;
  std::uint64_t offset;
  std::span<char> out;
};

// Keeps the queue full, and calls `after_each` as reads end. It starts no more after a failure, or
// once that has returned false. It throws the first failure when none is under way any longer.
template <typename AfterEach>
void read_all(ReadQueue& queue, std::span<const PlannedRead> reads, const AfterEach& after_each) {
  std::exception_ptr failure;
  std::size_t started = 0;
  std::size_t wanted = reads.size();
  for (std::size_t ended = 0; ended < wanted; ++ended) {
    for (; started < std::min(wanted, ended + queue.depth()); ++started) {
      queue.start(*reads[started].file, reads[started].offset, reads[started].out, started);
    }
    const ReadQueue::Done done = queue.finish();
    if (!failure) failure = done.failure;
    if (!after_each() || failure) wanted = started;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tokenmill::loader
