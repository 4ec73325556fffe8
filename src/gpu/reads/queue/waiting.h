#pragma once

#include <cstdint>

#include "base/anywhere.h"
#include "base/lesser.h"

#ifndef __CUDA_ARCH__
#include <chrono>
#include <thread>
#endif

namespace tokenmill::gpu {

// Since some time in the past. It can be set, so it may jump.
TOKENMILL_ANYWHERE inline std::int64_t clock_nanoseconds() {
#ifdef __CUDA_ARCH__
  std::int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

// Between two looks across the bus.
TOKENMILL_ANYWHERE inline void nap() {
#ifdef __CUDA_ARCH__
  __nanosleep(500);
#else
  std::this_thread::sleep_for(std::chrono::microseconds(20));
#endif
}

// Measures a wait in short steps. A long one counts as short: the clock was set, or the kernel was
// preempted, and neither should look like a timeout. Stopping the process doesn't stop a GPU.
class Patience {
 public:
  TOKENMILL_ANYWHERE explicit Patience(std::int64_t nanoseconds) : whole_(nanoseconds) {}

  TOKENMILL_ANYWHERE void renew() { spent_ = 0; }

  // False once it has run out.
  TOKENMILL_ANYWHERE bool wait_a_little() {
    constexpr std::int64_t kLongestStep = 100'000'000;
    nap();
    const std::int64_t step = clock_nanoseconds() - last_;
    last_ += step;
    if (step > 0) spent_ += lesser(step, kLongestStep);
    return spent_ < whole_;
  }

 private:
  std::int64_t whole_;
  std::int64_t spent_ = 0;
  std::int64_t last_ = clock_nanoseconds();
};

}  // namespace tokenmill::gpu
