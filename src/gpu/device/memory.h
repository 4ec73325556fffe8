#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "gpu/device/device.h"
#include "gpu/device/span.h"

namespace tokenmill::gpu {

// Values that are not initialized. Making and destroying one is slow, so keep it between batches.
template <typename T, Memory Kind>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  Array(Device& device, std::uint64_t size)
      : values_(static_cast<T*>(size == 0 ? nullptr : device.allocate(Kind, size * sizeof(T))),
                Release{&device}),
        size_(size) {}

  // Makes it at least so long. If it has to grow, its values are lost.
  void make_room(Device& device, std::uint64_t least) {
    if (least <= size()) return;
    *this = {};
    *this = Array(device, least + (least / 4));
  }

  [[nodiscard]] std::uint64_t size() const { return values_ ? size_ : 0; }
  [[nodiscard]] Span<T> span() const { return {values_.get(), size()}; }
  [[nodiscard]] Span<T> first(std::uint64_t count) const { return span().part(0, count); }

  [[nodiscard]] std::span<T> on_host() const
    requires(Kind == Memory::kPinned)
  {
    return {values_.get(), size()};
  }

 private:
  struct Release {
    Device* device;
    void operator()(T* values) const { device->release(Kind, values); }
  };

  std::unique_ptr<T, Release> values_;
  std::uint64_t size_ = 0;
};

template <typename T>
using DeviceArray = Array<T, Memory::kDevice>;
template <typename T>
using PinnedArray = Array<T, Memory::kPinned>;

// To the start of `to`.
template <typename T>
void copy(Stream& stream, Span<T> to, std::type_identity_t<Span<const T>> from) {
  if (from.size() == 0) return;
  stream.copy(to.part(0, from.size()).address(), from.address(), from.size() * sizeof(T));
}

template <typename T>
void fill_bytes(Stream& stream, Span<T> values, std::uint8_t byte) {
  if (values.size() != 0) stream.fill(values.address(), byte, values.size() * sizeof(T));
}

}  // namespace tokenmill::gpu
