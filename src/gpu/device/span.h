#pragma once

#include <cstdint>
#include <type_traits>

#include "base/anywhere.h"

namespace tokenmill::gpu {

// Whether this thread is running a kernel for the emulator.
inline thread_local bool is_emulating_kernel = false;

// Ends the process, as the same mistake would end the use of a real GPU.
[[noreturn]] void fault(const char* what);

// Memory as a kernel sees it. On the CPU every use is checked, so that the emulator finds what
// would be a fault on a GPU: an index out of range, or host code that reads the device's memory.
template <typename T>
class Span {
 public:
  Span() = default;
  TOKENMILL_ANYWHERE Span(T* address, std::uint64_t size) : address_(address), size_(size) {}

  template <typename Mutable>
    requires(std::is_same_v<const Mutable, T> && !std::is_const_v<Mutable>)
  // NOLINTNEXTLINE(misc-explicit-constructor): it only adds const, as std::span's does.
  TOKENMILL_ANYWHERE Span(Span<Mutable> other) : Span(other.address(), other.size()) {}

  TOKENMILL_ANYWHERE T& operator[](std::uint64_t index) const {
#ifndef __CUDA_ARCH__
    if (index >= size_) fault("a kernel's index is out of range");
    if (!is_emulating_kernel) fault("host code reads the device's memory");
#endif
    return address_[index];
  }

  [[nodiscard]] TOKENMILL_ANYWHERE Span part(std::uint64_t first, std::uint64_t size) const {
#ifndef __CUDA_ARCH__
    if (first > size_ || size > size_ - first) fault("a part of device memory is out of range");
#endif
    return {address_ + first, size};
  }

  // The same bytes, as whole values of another type.
  template <typename Other>
  [[nodiscard]] TOKENMILL_ANYWHERE Span<Other> as() const {
#ifndef __CUDA_ARCH__
    if (reinterpret_cast<std::uintptr_t>(address_) % alignof(Other) != 0) {
      fault("an address in device memory is misaligned");
    }
#endif
    return {reinterpret_cast<Other*>(address_), size_ * sizeof(T) / sizeof(Other)};
  }

  // For copies and other libraries. Kernels use [].
  [[nodiscard]] TOKENMILL_ANYWHERE T* address() const { return address_; }
  [[nodiscard]] TOKENMILL_ANYWHERE std::uint64_t size() const { return size_; }

 private:
  T* address_ = nullptr;
  std::uint64_t size_ = 0;
};

}  // namespace tokenmill::gpu
