#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <tuple>

namespace tokenmill::loader {

// Goes up in the child of each fork. Cheaper than getpid(), and never repeats.
inline std::uint64_t fork_depth() {
  static std::atomic<std::uint64_t> depth = 0;
  [[maybe_unused]] static const int watching = ::pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

// Owns an object with threads or locks. A forked child finds it empty: there the threads are gone
// and the locks may be held for good, so the object is neither used nor destroyed.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() { reset(); }

  [[nodiscard]] T* get() const { return depth_ == fork_depth() ? object_.get() : nullptr; }

  void reset(std::unique_ptr<T> object = nullptr) {
    if (depth_ != fork_depth()) std::ignore = object_.release();
    object_ = std::move(object);
    depth_ = fork_depth();
  }

 private:
  std::unique_ptr<T> object_;
  std::uint64_t depth_ = fork_depth();
};

}  // namespace tokenmill::loader
