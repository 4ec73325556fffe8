#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "stream/portion_maker.h"

namespace tokenmill::stream {

// Turns several shares into portions at once, each a little ahead of its use. One thread at a time
// may call it, and works too while it would wait.
class ReadingPool {
 public:
  struct Feed;

  explicit ReadingPool(const Course& course);
  ReadingPool(const ReadingPool&) = delete;
  ReadingPool& operator=(const ReadingPool&) = delete;
  ~ReadingPool();

  // Feeds begin in the order of their opening, and a window of them is read at a time.
  std::shared_ptr<Feed> open(const Share& share, std::uint64_t wanted_from);
  // Doesn't wait for the threads that work on it.
  void close(const std::shared_ptr<Feed>& feed);
  // Records before this one need not be in the portions that follow.
  void want_from(Feed& feed, std::uint64_t record);
  // Its next portion, unless the last has been taken.
  std::unique_ptr<Portion> take(const std::shared_ptr<Feed>& feed, const Poll& poll);

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] std::shared_ptr<Feed> neediest() const;
  void make_portion(std::shared_ptr<Feed> feed, PortionMaker& maker, Lock& lock);
  void work();
  void stop();

  const Course* course_;
  std::atomic<std::uint64_t> table_bytes_ = 0;
  PortionMaker own_maker_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_news_;  // For the caller.
  std::vector<std::shared_ptr<Feed>> feeds_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tokenmill::stream
