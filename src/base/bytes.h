#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace tokenmill {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <typename T>
std::string_view bytes_of(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// Stored numbers need not be aligned.
template <typename T>
T number_at(std::string_view bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

}  // namespace tokenmill
