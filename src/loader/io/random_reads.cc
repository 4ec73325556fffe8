#include "loader/io/random_reads.h"

#include <atomic>
#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include "loader/data/guarded_mapping.h"
#include "loader/io/latencies.h"
#include "loader/io/page_buffer.h"
#include "loader/io/read_queue.h"
#include "loader/io/read_trial.h"

namespace tokenmill::loader {
namespace {

using Clock = std::chrono::steady_clock;

// One thread's share: every `lanes`th of the reads, from number `lane` on.
class Lane {
 public:
  Lane(const ReadTrial& trial, ReadMode mode, std::size_t depth)
      : trial_(&trial), queue_(new_read_queue(mode, depth)), started_(queue_->depth()) {
    const std::size_t bytes = queue_->depth() * trial.block_bytes;
    memory_ = static_cast<char*>(std::memset(pages_.room_for(bytes), 0, bytes));
  }

  [[nodiscard]] std::size_t depth() const { return queue_->depth(); }
  [[nodiscard]] const Latencies& latencies() const { return latencies_; }

  void run(const TrialBlocks& blocks, std::uint64_t number, std::uint64_t lanes,
           const std::atomic<Clock::time_point>& end) {
    const MappedReads mapped_reads;
    std::size_t in_flight = 0;
    const auto start = [&](std::size_t slot, Clock::time_point now) {
      if (!blocks.has_read(number)) return;
      const auto [file, offset] = blocks.place_of_read(number);
      number += lanes;
      started_[slot] = now;
      queue_->start(*blocks.file(file), offset,
                    {memory_ + (slot * trial_->block_bytes), trial_->block_bytes}, slot);
      ++in_flight;
    };
    for (std::size_t slot = 0; slot < depth(); ++slot) start(slot, Clock::now());
    for (; in_flight != 0; --in_flight) {
      const ReadQueue::Done done = queue_->finish();
      if (done.failure) std::rethrow_exception(done.failure);
      const Clock::time_point now = Clock::now();
      latencies_.add(std::chrono::nanoseconds(now - started_[done.tag]).count());
      if (now < end.load(std::memory_order_relaxed)) start(done.tag, now);
    }
  }

 private:
  const ReadTrial* trial_;
  PageBuffer pages_;  // Before the queue, which writes to it.
  char* memory_ = nullptr;
  std::unique_ptr<ReadQueue> queue_;
  std::vector<Clock::time_point> started_;
  Latencies latencies_;
};

}  // namespace

ReadFigures time_random_reads(const ReadTrial& trial, const std::function<void()>& poll) {
  Warnings warnings;
  const ReadMode mode = usable_mode({trial.io, &warnings});
  const TrialBlocks blocks(trial, mode);
  if (trial.warm_bytes != 0) blocks.warm_up(poll);
  std::vector<std::unique_ptr<Lane>> lanes;
  for (std::uint64_t left = trial.depth; left != 0; left -= lanes.back()->depth()) {
    lanes.push_back(std::make_unique<Lane>(trial, mode, left));
  }

  std::atomic<Clock::time_point> end = Clock::time_point();
  std::vector<std::future<void>> threads;
  std::promise<void> go;  // After the threads: if one can't start, breaking this ends the others.
  const std::shared_future<void> gone = go.get_future().share();
  threads.reserve(lanes.size());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    threads.push_back(std::async(std::launch::async, [&, lane, gone] {
      gone.get();
      lanes[lane]->run(blocks, lane, lanes.size(), end);
    }));
  }
  const Usage before;
  end = before.time + duration_cast<Clock::duration>(std::chrono::duration<double>(trial.seconds));
  go.set_value();
  try {
    for (std::future<void>& thread : threads) {
      while (thread.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) poll();
      thread.get();
    }
  } catch (...) {
    end = Clock::time_point();
    throw;
  }
  const Usage after;

  Latencies all;
  for (const auto& lane : lanes) all.add(lane->latencies());
  ReadFigures figures = figures_of(all, before, after);
  figures.threads = lanes.size();
  figures.fallbacks = warnings.take();
  return figures;
}

}  // namespace tokenmill::loader
