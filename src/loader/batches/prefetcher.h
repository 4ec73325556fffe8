#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill::loader {

// Makes batches 0 to count - 1 ahead of their use, and hands them over in order.
class Prefetcher {
 public:
  using Maker = std::function<TrainingBatch(std::uint64_t number)>;

  // `new_maker` is called here, for each thread and for the caller of next().
  Prefetcher(const std::function<Maker()>& new_maker, std::uint64_t count, std::size_t ahead,
             std::size_t threads);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  // Throws what making this batch threw. May be called `count` times. While it waits, it calls
  // `poll` often, if there is one.
  TrainingBatch next(const std::function<void()>& poll = {});
  // Whether next() would return at once.
  [[nodiscard]] bool has_next();

 private:
  struct Slot {
    std::optional<TrainingBatch> batch;
    std::exception_ptr failure;
  };

  [[nodiscard]] std::uint64_t room() const;
  void make_one(const Maker& make, std::unique_lock<std::mutex>& lock);
  void work(const Maker& make);
  void stop();

  Maker own_maker_;
  std::uint64_t count_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_batch_;
  std::vector<Slot> slots_;  // Batch n goes to slot n % size.
  std::uint64_t started_ = 0;
  std::uint64_t taken_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tokenmill::loader
