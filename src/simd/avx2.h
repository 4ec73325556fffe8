#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

// Marking functions, not the file, keeps AVX2 out of inline code that other files share.
#define TOKENMILL_VECTOR [[gnu::target("avx2,bmi,bmi2,popcnt")]]

namespace tokenmill::simd {

inline constexpr std::string_view kVectorName = "avx2";

inline bool cpu_has_vectors() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

// A bit for each byte of a Block.
using Mask = std::uint64_t;

// 64 if there is none.
TOKENMILL_VECTOR inline std::size_t lowest_bit(Mask mask) { return _tzcnt_u64(mask); }

// Eight 32-bit numbers.
struct Lanes {
  __m256i all;
};

TOKENMILL_VECTOR inline Lanes load_lanes(const void* at) {
  return {_mm256_loadu_si256(static_cast<const __m256i*>(at))};
}

TOKENMILL_VECTOR inline void store(void* at, Lanes lanes) {
  _mm256_storeu_si256(static_cast<__m256i*>(at), lanes.all);
}

// The low half in the even lanes, and the high half in the odd ones.
TOKENMILL_VECTOR inline Lanes repeat_halves(std::uint64_t value) {
  return {_mm256_set1_epi64x(static_cast<std::int64_t>(value))};
}

TOKENMILL_VECTOR inline Lanes sum(Lanes a, Lanes b) { return {_mm256_add_epi32(a.all, b.all)}; }
TOKENMILL_VECTOR inline Lanes least(Lanes a, Lanes b) { return {_mm256_min_epu32(a.all, b.all)}; }
TOKENMILL_VECTOR inline Lanes product(Lanes a, Lanes b) {
  return {_mm256_mullo_epi32(a.all, b.all)};
}

// 64 bytes.
struct Block {
  __m256i low;
  __m256i high;
};

TOKENMILL_VECTOR inline Block load(const void* at) {
  const auto* vectors = static_cast<const __m256i*>(at);
  return {_mm256_loadu_si256(vectors), _mm256_loadu_si256(vectors + 1)};
}

TOKENMILL_VECTOR inline Block load_and_copy(const char* in, char* out) {
  const Block block = load(in);
  store(out, {block.low});
  store(out + 32, {block.high});
  return block;
}

TOKENMILL_VECTOR inline Mask top_bits(Block block) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(block.low)) |
         static_cast<Mask>(_mm256_movemask_epi8(block.high)) << 32;
}

TOKENMILL_VECTOR inline Mask equal(Block block, char byte) {
  const __m256i wanted = _mm256_set1_epi8(byte);
  return top_bits({_mm256_cmpeq_epi8(block.low, wanted), _mm256_cmpeq_epi8(block.high, wanted)});
}

// Moves the range to the bottom of the signed bytes, where one comparison finds it.
TOKENMILL_VECTOR inline __m256i between(__m256i bytes, int first, int last) {
  const __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8(static_cast<char>(0x80 - first)));
  return _mm256_cmpgt_epi8(_mm256_set1_epi8(static_cast<char>(0x80 + last - first + 1)), moved);
}

TOKENMILL_VECTOR inline Mask between(Block block, int first, int last) {
  return top_bits({between(block.low, first, last), between(block.high, first, last)});
}

// `bit` is a power of two.
TOKENMILL_VECTOR inline Mask with_bit(Block block, std::uint8_t bit) {
  const int shift = 7 - __builtin_ctz(bit);
  return top_bits({_mm256_slli_epi16(block.low, shift), _mm256_slli_epi16(block.high, shift)});
}

inline constexpr std::size_t kFoldBytes = 32;

// WordKernels::fold_ascii for kFoldBytes bytes.
TOKENMILL_VECTOR inline std::size_t fold_some(const char* in, char* out) {
  const __m256i bytes = load_lanes(in).all;
  const __m256i lower = _mm256_or_si256(bytes, _mm256_set1_epi8(0x20));
  store(out, {_mm256_and_si256(lower, between(lower, 'a', 'z'))});
  return _tzcnt_u32(_mm256_movemask_epi8(_mm256_or_si256(bytes, between(bytes, '0', '9'))));
}

}  // namespace tokenmill::simd
