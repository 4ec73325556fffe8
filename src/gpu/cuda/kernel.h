#pragma once

#include "gpu/device/launch.h"
#include "gpu/device/span.h"

// A .cu file includes this and its kernels' headers, and has TOKENMILL_KERNEL(Name); for each, in
// the namespace tokenmill::gpu. Without nvcc it is compiled as C++.

namespace tokenmill::gpu {

#ifdef __CUDACC__

constexpr unsigned kBlockThreads = 256;

template <typename Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    run_threads(const __grid_constant__ Kernel kernel, std::uint64_t threads) {
  const std::uint64_t thread = (std::uint64_t{blockIdx.x} * kBlockThreads) + threadIdx.x;
  if (thread < threads) kernel(thread);
}

template <typename Kernel>
void launch_on_cuda(const void* body, std::uint64_t threads, void* stream) {
  const auto blocks = static_cast<unsigned>((threads + kBlockThreads - 1) / kBlockThreads);
  run_threads<<<blocks, kBlockThreads, 0, static_cast<cudaStream_t>(stream)>>>(
      *static_cast<const Kernel*>(body), threads);
}

#else

template <typename Kernel>
void launch_on_cuda(const void*, std::uint64_t, void*) {
  fault("this build has no CUDA");
}

#endif

}  // namespace tokenmill::gpu

#define TOKENMILL_KERNEL(Name) template void launch_on_cuda<Name>(const void*, std::uint64_t, void*)
