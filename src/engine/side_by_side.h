#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>

#include "engine/scheduler.h"

namespace tokenmill {

// Ends a task once the work is being stopped. Not an Error: the caller sees the cause instead.
struct Stopped : std::exception {};

// A task for each number below `count`, which is one call of `call`.
Work calls(std::size_t count, std::function<void(std::size_t)> call, std::function<void()> tick);

// Runs independent calls on all usable CPUs.
class SideBySide {
 public:
  // Calls `work` with each number below `count`. `tick` is as in Work, and so are failures.
  void run(std::size_t count, const std::function<void(std::size_t)>& work,
           const std::function<void()>& tick);

  // For long work to call often. Once `tick` has thrown, it throws Stopped.
  void stop_if_asked() const;

 private:
  std::atomic<bool> stopping_ = false;
};

}  // namespace tokenmill
