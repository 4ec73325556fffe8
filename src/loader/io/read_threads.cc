#include "loader/io/read_threads.h"

#include <utility>

namespace tokenmill::loader {

ReadThreads::ReadThreads(std::size_t threads) {
  try {
    while (threads_.size() + 1 < threads) {
      threads_.emplace_back([this] {
        std::unique_lock lock(mutex_);
        while (!is_stopped_) {
          take_part(lock);
          has_work_.wait(lock, [this] { return is_stopped_ || started_ < count_; });
        }
      });
    }
  } catch (...) {
    stop();
    throw;
  }
}

void ReadThreads::run(std::size_t count, const Read& read) {
  std::unique_lock lock(mutex_);
  read_ = &read;
  count_ = count;
  started_ = ended_ = 0;
  if (count > 1) has_work_.notify_all();
  take_part(lock);
  is_idle_.wait(lock, [this] { return ended_ == count_; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ReadThreads::take_part(std::unique_lock<std::mutex>& lock) {
  while (started_ < count_) {
    const std::size_t number = started_++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*read_)(number);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && !failure_) {
      failure_ = std::move(failure);
      count_ = started_;
    }
    if (++ended_ == count_) is_idle_.notify_one();
  }
}

void ReadThreads::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace tokenmill::loader
