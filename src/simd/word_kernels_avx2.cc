#include "simd/word_kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "simd/kernel_sets.h"

#define TOKENMILL_AVX2 [[gnu::target("avx2,bmi,bmi2,popcnt")]]

namespace tokenmill::simd {
namespace {

TOKENMILL_AVX2 inline __m256i load(const void* at) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(at));
}

TOKENMILL_AVX2 inline void store(void* at, __m256i value) {
  _mm256_storeu_si256(static_cast<__m256i*>(at), value);
}

TOKENMILL_AVX2 inline std::uint32_t top_bits(__m256i bytes) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes));
}

// Moves the range to the bottom of the signed bytes, where one comparison finds it.
TOKENMILL_AVX2 inline __m256i between(__m256i bytes, int first, int last) {
  const __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8(static_cast<char>(0x80 - first)));
  return _mm256_cmpgt_epi8(_mm256_set1_epi8(static_cast<char>(0x80 + last - first + 1)), moved);
}

// Folds 32 bytes, and returns a bit for each at which folding must stop.
TOKENMILL_AVX2 inline std::uint32_t fold_block(const char* in, char* out) {
  const __m256i bytes = load(in);
  const __m256i lower = _mm256_or_si256(bytes, _mm256_set1_epi8(0x20));
  store(out, _mm256_and_si256(lower, between(lower, 'a', 'z')));
  return top_bits(_mm256_or_si256(bytes, between(bytes, '0', '9')));
}

TOKENMILL_AVX2 std::size_t fold_ascii(const char* in, std::size_t size, char* out) {
  std::size_t at = 0;
  for (; at + 32 <= size; at += 32) {
    if (const std::uint32_t stops = fold_block(in + at, out + at)) return at + _tzcnt_u32(stops);
  }
  std::array<char, 32> last{};
  std::memcpy(last.data(), in + at, size - at);
  return at + _tzcnt_u32(fold_block(last.data(), out + at) | 1U << (size - at));
}

TOKENMILL_AVX2 inline std::uint64_t zeros(const char* at) {
  return top_bits(_mm256_cmpeq_epi8(load(at), _mm256_setzero_si256()));
}

TOKENMILL_AVX2 std::uint32_t* word_edges(const char* text, std::size_t size, std::uint32_t* out) {
  std::uint64_t carry = 0;
  for (std::uint32_t at = 0; at <= size; at += 64) {
    const std::uint64_t inside = ~(zeros(text + at) | zeros(text + at + 32) << 32);
    std::uint64_t edges = inside ^ (inside << 1 | carry);
    carry = inside >> 63;
    std::uint32_t* const end = out + _mm_popcnt_u64(edges);
    // Prose has some 22 edges in a block. Writing too many is cheaper than a mispredicted branch.
    do {
#pragma GCC unroll 30
      for (int i = 0; i < 30; ++i) {
        *out++ = at + static_cast<std::uint32_t>(_tzcnt_u64(edges));
        edges = _blsr_u64(edges);
      }
    } while (edges != 0);
    out = end;
  }
  return out;
}

// Keeps the minima of `kGroups` groups in registers while all the shingles go by.
template <std::size_t kGroups>
TOKENMILL_AVX2 void lower_groups(std::span<const std::uint64_t> shingles,
                                 const std::uint32_t* multipliers, std::uint32_t* minima) {
  struct Group {
    __m256i least;
  };
  std::array<Group, kGroups> groups{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kGroups; ++i) groups[i].least = load(minima + (8 * i));
  for (const std::uint64_t shingle : shingles) {
    const __m256i halves = _mm256_set1_epi64x(static_cast<std::int64_t>(shingle));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kGroups; ++i) {
      const __m256i product = _mm256_mullo_epi32(halves, load(multipliers + (8 * i)));
      groups[i].least = _mm256_min_epu32(groups[i].least, product);
    }
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kGroups; ++i) store(minima + (8 * i), groups[i].least);
}

void lower_minima(std::span<const std::uint64_t> shingles,
                  std::span<const std::uint32_t> multipliers, std::uint32_t* minima) {
  static_assert(kPermutationGroup == 8);
  static constexpr std::array kByGroups{lower_groups<1>, lower_groups<2>, lower_groups<3>,
                                        lower_groups<4>, lower_groups<5>, lower_groups<6>,
                                        lower_groups<7>, lower_groups<8>};
  for (std::size_t at = 0; at < multipliers.size(); at += 8 * kByGroups.size()) {
    const std::size_t groups = std::min((multipliers.size() - at) / 8, kByGroups.size());
    kByGroups[groups - 1](shingles, &multipliers[at], minima + at);
  }
}

}  // namespace

const WordKernels* avx2_word_kernels() {
  static constexpr WordKernels kKernels{fold_ascii, word_edges, lower_minima};
  return avx2_kernels() != nullptr ? &kKernels : nullptr;
}

}  // namespace tokenmill::simd

#else

const tokenmill::simd::WordKernels* tokenmill::simd::avx2_word_kernels() { return nullptr; }

#endif
