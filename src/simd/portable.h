#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// Sixteen bytes at a time, in what every CPU has, for searches too short to repay a kernel's call.
namespace tokenmill::simd {

using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
using ByteTests = decltype(Bytes{} == 0);

inline ByteTests within(Bytes bytes, std::uint8_t first, std::uint8_t last) {
  return bytes - first <= static_cast<std::uint8_t>(last - first);
}

// The first byte that `test`, from Bytes to ByteTests, holds for; or else `end`.
template <typename Test>
const char* find_byte(const char* at, const char* end, Test test) {
  const auto first_in = [&test](Bytes bytes) {
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(test(bytes));
    if ((low | high) == 0) return 16;
    return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  };
  Bytes bytes{};
  for (; end - at >= 16; at += 16) {
    std::memcpy(&bytes, at, sizeof bytes);
    if (const int found = first_in(bytes); found < 16) return at + found;
  }
  if (at == end) return end;
  std::array<char, 16> rest{};
  std::memcpy(rest.data(), at, end - at);
  const int found = first_in(std::bit_cast<Bytes>(rest));
  return found < end - at ? at + found : end;
}

}  // namespace tokenmill::simd
