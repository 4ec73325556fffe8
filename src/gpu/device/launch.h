#pragma once

#include <cstdint>
#include <type_traits>

#include "gpu/device/device.h"

// A kernel is a struct of its arguments, with
//
//   TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const;
//
// and a line in a .cu file, as cuda/kernel.h says. Its threads run in any order, so one may wait
// only for what a thread that is already running, or the host, will do. There is no shared memory
// and no barrier: the next kernel in the stream is the barrier.

namespace tokenmill::gpu {

template <typename Kernel>
void launch_on_cuda(const void* body, std::uint64_t threads, void* stream);

// Calls kernel(0) to kernel(threads - 1). Runs of 32 of them form a GPU's warps.
template <typename Kernel>
void launch(Stream& stream, std::uint64_t threads, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4000);
  if (threads == 0) return;
  const auto on_cpu = [](const void* body, std::uint64_t thread) {
    (*static_cast<const Kernel*>(body))(thread);
  };
  stream.run({&kernel, sizeof(kernel), threads, on_cpu, launch_on_cuda<Kernel>});
}

}  // namespace tokenmill::gpu
