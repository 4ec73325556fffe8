#pragma once

#include <chrono>
#include <functional>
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

 private:
  static const std::function<void()>*& current() {
    thread_local const std::function<void()>* poll = nullptr;
    return poll;
  }

  const std::function<void()>* outer_;
};

}  // namespace tokenmill::loader
