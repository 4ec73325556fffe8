#pragma once

#include <arm_neon.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Every 64-bit Arm CPU has NEON. avx2.h says what each operation means.
#define TOKENMILL_VECTOR

namespace tokenmill::simd {

inline constexpr std::string_view kVectorName = "neon";

inline bool cpu_has_vectors() { return true; }

using Mask = std::uint64_t;

inline std::size_t lowest_bit(Mask mask) { return std::countr_zero(mask); }

struct Lanes {
  uint32x4_t low;
  uint32x4_t high;
};

inline Lanes load_lanes(const std::uint32_t* at) { return {vld1q_u32(at), vld1q_u32(at + 4)}; }

inline void store(std::uint32_t* at, Lanes lanes) {
  vst1q_u32(at, lanes.low);
  vst1q_u32(at + 4, lanes.high);
}

inline Lanes repeat_halves(std::uint64_t value) {
  const uint32x4_t twice = vreinterpretq_u32_u64(vdupq_n_u64(value));
  return {twice, twice};
}

inline Lanes sum(Lanes a, Lanes b) { return {vaddq_u32(a.low, b.low), vaddq_u32(a.high, b.high)}; }
inline Lanes least(Lanes a, Lanes b) {
  return {vminq_u32(a.low, b.low), vminq_u32(a.high, b.high)};
}
inline Lanes product(Lanes a, Lanes b) {
  return {vmulq_u32(a.low, b.low), vmulq_u32(a.high, b.high)};
}

// Vector k has the bytes k, k + 4, k + 8 and so on, which is what makes top_bits() short.
using Block = uint8x16x4_t;

inline Block load(const void* at) { return vld4q_u8(static_cast<const std::uint8_t*>(at)); }

inline Block load_and_copy(const char* in, char* out) {
  const Block block = load(in);
  std::memcpy(out, in, 64);
  return block;
}

// Half of each byte: the high half of the even ones, and the low half of the odd ones.
inline std::uint64_t nibbles(uint8x16_t bytes) {
  return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(bytes), 4)), 0);
}

// Shifts the top bits of four neighbouring bytes together, into both halves of one byte.
inline Mask top_bits(Block block) {
  const uint8x16_t first_two = vsriq_n_u8(block.val[1], block.val[0], 1);
  const uint8x16_t last_two = vsriq_n_u8(block.val[3], block.val[2], 1);
  const uint8x16_t four = vsriq_n_u8(last_two, first_two, 2);
  return nibbles(vsriq_n_u8(four, four, 4));
}

template <typename Test>
Mask passing(Block block, Test test) {
  return top_bits(
      {{test(block.val[0]), test(block.val[1]), test(block.val[2]), test(block.val[3])}});
}

inline Mask equal(Block block, char byte) {
  const uint8x16_t wanted = vdupq_n_u8(static_cast<std::uint8_t>(byte));
  return passing(block, [wanted](uint8x16_t bytes) { return vceqq_u8(bytes, wanted); });
}

inline uint8x16_t between(uint8x16_t bytes, int first, int last) {
  return vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(first)), vdupq_n_u8(last - first));
}

inline Mask between(Block block, int first, int last) {
  return passing(block, [=](uint8x16_t bytes) { return between(bytes, first, last); });
}

inline Mask with_bit(Block block, std::uint8_t bit) {
  return passing(block, [bit](uint8x16_t bytes) { return vtstq_u8(bytes, vdupq_n_u8(bit)); });
}

inline constexpr std::size_t kFoldBytes = 16;

inline std::size_t fold_some(const char* in, char* out) {
  const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(in));
  const uint8x16_t lower = vorrq_u8(bytes, vdupq_n_u8(0x20));
  vst1q_u8(reinterpret_cast<std::uint8_t*>(out), vandq_u8(lower, between(lower, 'a', 'z')));
  const uint8x16_t stops = vorrq_u8(vcgeq_u8(bytes, vdupq_n_u8(0x80)), between(bytes, '0', '9'));
  return lowest_bit(nibbles(stops)) / 4;
}

}  // namespace tokenmill::simd
