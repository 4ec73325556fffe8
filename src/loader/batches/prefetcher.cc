#include "loader/batches/prefetcher.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tokenmill::loader {

Prefetcher::Prefetcher(const std::function<Maker()>& new_maker, std::uint64_t count,
                       std::size_t ahead, std::size_t threads)
    : own_maker_(new_maker()), count_(count), slots_(std::max<std::size_t>(ahead, 1)) {
  try {
    for (std::size_t i = 0; i < std::min(threads, ahead); ++i) {
      threads_.emplace_back([this, make = new_maker()] { work(make); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

Prefetcher::~Prefetcher() { stop(); }

void Prefetcher::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_room_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

// Putting a thread to sleep and waking it costs about as much as a batch. So a caller that would
// wait makes a batch instead, and threads are woken only once half of the slots are free.
TrainingBatch Prefetcher::next(const std::function<void()>& poll) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[taken_ % slots_.size()];
  while (!slot.batch && !slot.failure) {
    if (room() != 0) {
      make_one(own_maker_, lock);
    } else if (!poll) {
      has_batch_.wait(lock);
    } else if (has_batch_.wait_for(lock, std::chrono::milliseconds(50)) ==
               std::cv_status::timeout) {
      lock.unlock();
      poll();
      lock.lock();
    }
  }
  Slot taken = std::exchange(slot, {});
  ++taken_;
  const bool wake = 2 * room() >= slots_.size();
  lock.unlock();
  if (wake) has_room_.notify_all();
  if (!taken.batch) std::rethrow_exception(taken.failure);
  return std::move(*taken.batch);
}

bool Prefetcher::has_next() {
  const std::scoped_lock lock(mutex_);
  const Slot& slot = slots_[taken_ % slots_.size()];
  return slot.batch || slot.failure;
}

std::uint64_t Prefetcher::room() const {
  return std::min(count_, taken_ + slots_.size()) - started_;
}

void Prefetcher::make_one(const Maker& make, std::unique_lock<std::mutex>& lock) {
  const std::uint64_t number = started_++;
  lock.unlock();
  Slot made;
  try {
    made.batch = make(number);
  } catch (...) {
    made.failure = std::current_exception();
  }
  lock.lock();
  slots_[number % slots_.size()] = std::move(made);
  if (number == taken_) has_batch_.notify_one();
}

void Prefetcher::work(const Maker& make) {
  std::unique_lock lock(mutex_);
  while (true) {
    has_room_.wait(lock, [this] { return stopping_ || room() != 0; });
    if (stopping_) return;
    make_one(make, lock);
  }
}

}  // namespace tokenmill::loader
