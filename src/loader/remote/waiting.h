#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <utility>

namespace tokenmill::loader {

// While one lives, this thread calls `poll` whenever it waits for a remote file, which can take
// minutes. To stop the wait, `poll` throws.
class Waiting {
 public:
  static constexpr std::chrono::milliseconds kPause{50};  // The longest between two calls.

  explicit Waiting(const std::function<void()>& poll) : outer_(std::exchange(current(), &poll)) {}
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { current() = outer_; }

  static void poll() {
    if (current() != nullptr) (*current())();
  }

  // For a mutex whose holder may be waiting. ThreadSanitizer knows only the system's clock.
  static std::unique_lock<std::timed_mutex> lock(std::timed_mutex& mutex) {
    std::unique_lock lock(mutex, std::try_to_lock);
    while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + kPause)) poll();
    return lock;
  }

 private:
  static const std::function<void()>*& current() {
    thread_local const std::function<void()>* poll = nullptr;
    return poll;
  }

  const std::function<void()>* outer_;
};

}  // namespace tokenmill::loader
