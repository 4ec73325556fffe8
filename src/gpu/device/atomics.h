#pragma once

#include <cstdint>

#include "base/anywhere.h"

#ifdef __CUDA_ARCH__
#include <cuda/atomic>
#else
#include <atomic>
#endif

// For words of 32 or 64 bits. Loads acquire, stores release, and the others do both.

namespace tokenmill::gpu {

#ifdef __CUDA_ARCH__
namespace order = cuda::std;
template <typename T>
using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;
template <typename T>
using SystemAtomic = cuda::atomic_ref<T, cuda::thread_scope_system>;
#else
namespace order = std;
template <typename T>
using DeviceAtomic = std::atomic_ref<T>;
template <typename T>
using SystemAtomic = std::atomic_ref<T>;
#endif

// Among a kernel's threads, in device memory.

template <typename T>
TOKENMILL_ANYWHERE T load(T& word) {
  return DeviceAtomic<T>(word).load(order::memory_order_acquire);
}

template <typename T>
TOKENMILL_ANYWHERE void store(T& word, T value) {
  DeviceAtomic<T>(word).store(value, order::memory_order_release);
}

template <typename T>
TOKENMILL_ANYWHERE T fetch_add(T& word, T value) {
  return DeviceAtomic<T>(word).fetch_add(value, order::memory_order_acq_rel);
}

// If it fails, `expected` becomes what the word holds.
template <typename T>
TOKENMILL_ANYWHERE bool compare_exchange(T& word, T& expected, T value) {
  return DeviceAtomic<T>(word).compare_exchange_strong(expected, value, order::memory_order_acq_rel,
                                                       order::memory_order_acquire);
}

// Orders nothing else, which is much cheaper on a GPU: for counters that are read after the kernel.
template <typename T>
TOKENMILL_ANYWHERE T tally(T& word, T value) {
  return DeviceAtomic<T>(word).fetch_add(value, order::memory_order_relaxed);
}

// Between a kernel and the CPU, in pinned memory. PCIe need not offer read-modify-write operations,
// so each word has one writer at a time.

template <typename T>
TOKENMILL_ANYWHERE T load_across_bus(T& word) {
  return SystemAtomic<T>(word).load(order::memory_order_acquire);
}

template <typename T>
TOKENMILL_ANYWHERE void store_across_bus(T& word, T value) {
  SystemAtomic<T>(word).store(value, order::memory_order_release);
}

}  // namespace tokenmill::gpu
