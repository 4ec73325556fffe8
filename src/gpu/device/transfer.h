#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "gpu/device/memory.h"

// Copies between ordinary memory and the device, for set-up and checks. They come after the
// stream's work, and return when it and they are done.

namespace tokenmill::gpu {

void upload_bytes(Device& device, Stream& stream, Span<std::byte> to,
                  std::span<const std::byte> from);
void download_bytes(Device& device, Stream& stream, std::span<std::byte> to,
                    Span<const std::byte> from);

template <typename T>
DeviceArray<T> upload(Device& device, Stream& stream, std::span<const T> values) {
  DeviceArray<T> array(device, values.size());
  upload_bytes(device, stream, array.span().template as<std::byte>(), std::as_bytes(values));
  return array;
}

template <typename T>
std::vector<std::remove_const_t<T>> download(Device& device, Stream& stream, Span<T> from) {
  std::vector<std::remove_const_t<T>> values(from.size());
  download_bytes(device, stream, std::as_writable_bytes(std::span(values)),
                 from.template as<const std::byte>());
  return values;
}

}  // namespace tokenmill::gpu
