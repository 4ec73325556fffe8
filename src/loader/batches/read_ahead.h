#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/buffer.h"
#include "loader/data/open_shard.h"
#include "loader/io/read_queue.h"
#include "loader/run.h"

namespace tokenmill::loader {

// A batch's tokens and marks, as they are stored.
struct StoredBatch {
  struct Part {
    Piece piece;
    std::size_t tokens_at = 0;  // In `bytes`.
    std::size_t marks_at = 0;   // Only if its shard has a mask, and the batch has labels.
  };

  std::vector<std::vector<Part>> rows;
  Buffer<char> bytes;
};

// Keeps the reads of the coming batches in flight, in one deep queue. Any number of threads may use
// one.
class ReadAhead {
 public:
  using FirstSample = std::function<std::uint64_t(std::uint64_t number)>;

  // Batches 0 to count - 1 are each taken once, and roughly in order. With a `count` of 0, any may
  // be taken, and none is read ahead. `run` must outlive this.
  ReadAhead(const Run& run, FirstSample first_sample, std::uint64_t samples, std::uint64_t count);

  // Throws what reading this batch threw.
  StoredBatch take(std::uint64_t number);

 private:
  struct Planned {
    StoredBatch batch;
    std::size_t reads = 0;
    std::size_t unfinished = 0;
    std::exception_ptr failure;
  };
  struct Read {
    Planned* planned = nullptr;
    const StoredBatch::Part* part = nullptr;
    bool of_marks = false;
    std::shared_ptr<const OpenShard> shard{};  // While it is in flight.
  };

  [[nodiscard]] bool is_at_hand(std::uint64_t number) const;
  void plan(std::uint64_t number);
  void fill_queue();
  void start(Read read);
  static void end(const Read& read, std::exception_ptr failure);

  const Corpus* corpus_;
  FirstSample first_sample_;
  std::uint64_t samples_;
  std::uint64_t count_;
  std::timed_mutex mutex_;
  Sampler sampler_;
  std::uint64_t next_ = 0;  // The first that isn't planned.
  std::map<std::uint64_t, Planned> planned_;
  std::size_t planned_reads_ = 0;
  std::deque<Read> waiting_;
  std::uint64_t started_ = 0;
  std::map<std::uint64_t, Read> in_flight_;  // By tag.
  std::unique_ptr<ReadQueue> queue_;         // Last, since it writes to the batches.
};

}  // namespace tokenmill::loader
