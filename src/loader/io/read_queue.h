#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>

#include "loader/data/range_reader.h"

namespace tokenmill::loader {

// Reads by any path, as many at once as that path can have in flight. One thread at a time may use
// one, and a forked child may neither use nor destroy it. Destroying it waits for its reads.
class ReadQueue {
 public:
  struct Done {
    std::uint64_t tag = 0;
    std::exception_ptr failure;  // What RangeReader::read_at() would have thrown.
  };

  virtual ~ReadQueue() = default;

  // The most reads between start() and finish().
  [[nodiscard]] virtual std::size_t depth() const = 0;
  // `file` and `out` must last until finish() gives `tag`. The read may wait for the next submit()
  // or finish().
  virtual void start(const RangeReader& file, std::uint64_t offset, std::span<char> out,
                     std::uint64_t tag) = 0;
  virtual void submit() {}
  // Waits for any one read.
  virtual Done finish() = 0;
};

// For files that were opened in that mode. Its depth is 1 if the path reads in the calling thread,
// and so too if io_uring is refused, which raises a warning.
std::unique_ptr<ReadQueue> new_read_queue(ReadMode mode, std::size_t depth);

// `mode`, or with a warning the one that stands in for it on this system.
ReadMode usable_mode(ReadMode mode);

// Does the read now, in this thread.
ReadQueue::Done read_in_place(const RangeReader& file, std::uint64_t offset, std::span<char> out,
                              std::uint64_t tag);

}  // namespace tokenmill::loader
