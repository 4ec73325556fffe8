#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Sixteen bytes at a time, in what every CPU has, for searches too short to repay a kernel's call.
namespace tokenmill::simd {

using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
using ByteTests = decltype(Bytes{} == 0);

inline ByteTests within(Bytes bytes, std::uint8_t first, std::uint8_t last) {
  return bytes - first <= static_cast<std::uint8_t>(last - first);
}

inline Bytes load_bytes(const char* at) {
  Bytes bytes{};
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

inline unsigned bits_of(ByteTests tests) {
#ifdef __SSE2__
  return _mm_movemask_epi8(std::bit_cast<__m128i>(tests));
#else
  // The product gathers each byte's own bit in the top one.
  const auto gather = [](std::uint64_t eight) {
    return static_cast<unsigned>((eight & 0x8040201008040201) * 0x0101010101010101 >> 56);
  };
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2> >(tests);
  return gather(low) | gather(high) << 8;
#endif
}

// A bit for each of 64 bytes. `test` goes from Bytes to ByteTests.
template <typename Test>
std::uint64_t bits_where(const char* at, Test test) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += 16) bits |= std::uint64_t{bits_of(test(load_bytes(at + i)))} << i;
  return bits;
}

// The first byte that `test` holds for, or else `end`.
template <typename Test>
const char* find_byte(const char* at, const char* end, Test test) {
  for (; end - at >= 16; at += 16) {
    if (const unsigned found = bits_of(test(load_bytes(at)))) return at + std::countr_zero(found);
  }
  if (at == end) return end;
  std::array<char, 16> rest{};
  std::memcpy(rest.data(), at, end - at);
  return at + std::countr_zero(bits_of(test(load_bytes(rest.data()))) | 1U << (end - at));
}

}  // namespace tokenmill::simd
