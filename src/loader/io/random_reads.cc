#include "loader/io/random_reads.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include "base/file.h"
#include "loader/data/guarded_mapping.h"
#include "loader/io/latencies.h"
#include "loader/io/page_buffer.h"
#include "loader/io/read_queue.h"
#include "loader/order/permutation.h"

namespace tokenmill::loader {
namespace {

using Clock = std::chrono::steady_clock;

// The files' whole blocks, numbered through.
class Blocks {
 public:
  Blocks(const ReadTrial& trial, ReadMode mode) : block_bytes_(trial.block_bytes) {
    const std::uint64_t most =
        trial.warm_bytes == 0 ? kEndless : divide_up(trial.warm_bytes, block_bytes_);
    for (const std::filesystem::path& path : trial.files) {
      if (count() == most) break;
      files_.push_back(open_file(path, mode));
      firsts_.push_back(std::min(most, count() + (files_.back()->size() / block_bytes_)));
      if (trial.warm_bytes == 0)
        ::posix_fadvise(File(path).descriptor(), 0, 0, POSIX_FADV_DONTNEED);
    }
    if (count() != 0) return;
    throw UsageError("no file holds a block of " + std::to_string(block_bytes_) +
                     " bytes; name larger files, or smaller blocks");
  }

  [[nodiscard]] std::uint64_t count() const { return firsts_.back(); }

  [[nodiscard]] std::pair<const RangeReader*, std::uint64_t> place_of(std::uint64_t block) const {
    const std::size_t file = std::ranges::upper_bound(firsts_, block) - firsts_.begin() - 1;
    return {files_[file].get(), (block - firsts_[file]) * block_bytes_};
  }

  // Through the readers, so that a mapping has its pages too.
  void warm_up(const std::function<void()>& poll) const {
    const MappedReads mapped_reads;
    std::string chunk;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const std::uint64_t end = (firsts_[file + 1] - firsts_[file]) * block_bytes_;
      for (std::uint64_t at = 0; at < end; at += chunk.size()) {
        poll();
        chunk.resize(std::min(end - at, std::uint64_t{1} << 20));
        files_[file]->request(at, chunk.size());
        files_[file]->read_at(at, chunk);
      }
    }
  }

 private:
  std::uint64_t block_bytes_;
  std::vector<std::unique_ptr<RangeReader>> files_;
  std::vector<std::uint64_t> firsts_{0};
};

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

  void run(const Blocks& blocks, std::uint64_t number, std::uint64_t lanes,
           const std::atomic<Clock::time_point>& end) {
    const MappedReads mapped_reads;
    const bool is_cold = trial_->warm_bytes == 0;
    const std::uint64_t key = hash(0, trial_->seed);
    std::size_t in_flight = 0;
    const auto start = [&](std::size_t slot, Clock::time_point now) {
      if (is_cold && number >= blocks.count()) return;
      const auto [file, offset] = blocks.place_of(is_cold ? permute(key, blocks.count(), number)
                                                          : hash(key, number) % blocks.count());
      number += lanes;
      started_[slot] = now;
      queue_->start(*file, offset, {memory_ + (slot * trial_->block_bytes), trial_->block_bytes},
                    slot);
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

struct Usage {
  Usage() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    for (const timeval spent : {usage.ru_utime, usage.ru_stime}) {
      cpu_seconds +=
          static_cast<double>(spent.tv_sec) + (static_cast<double>(spent.tv_usec) * 1e-6);
    }
    device_bytes = static_cast<std::uint64_t>(usage.ru_inblock) * 512;
  }

  Clock::time_point time = Clock::now();
  double cpu_seconds = 0;
  std::uint64_t device_bytes = 0;
};

}  // namespace

ReadFigures time_random_reads(const ReadTrial& trial, const std::function<void()>& poll) {
  if (trial.block_bytes == 0 || trial.depth == 0)
    throw UsageError("a block and a depth can't be 0");
  Warnings warnings;
  const ReadMode mode = usable_mode({trial.io, &warnings});
  const Blocks blocks(trial, mode);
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
  return {.reads = all.count(),
          .threads = lanes.size(),
          .seconds = std::chrono::duration<double>(after.time - before.time).count(),
          .cpu_seconds = after.cpu_seconds - before.cpu_seconds,
          .device_bytes = after.device_bytes - before.device_bytes,
          .median_latency = all.seconds_at(0.5),
          .p99_latency = all.seconds_at(0.99),
          .fallbacks = warnings.take()};
}

}  // namespace tokenmill::loader
