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

// The process's one T. A forked child gets a new one. None is ever destroyed, since threads may
// outlive main().
template <typename T>
T& of_this_process() {
  struct Dated {
    std::uint64_t depth = fork_depth();
    T object;
  };
  static std::atomic<Dated*> current = nullptr;
  Dated* known = current;
  if (known != nullptr && known->depth == fork_depth()) return known->object;
  auto fresh = std::make_unique<Dated>();
  return (current.compare_exchange_strong(known, fresh.get()) ? fresh.release() : known)->object;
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
