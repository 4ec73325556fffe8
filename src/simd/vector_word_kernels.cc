#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "simd/kernel_sets.h"
#include "simd/vector.h"

#ifdef TOKENMILL_VECTOR

namespace tokenmill::simd {
namespace {

TOKENMILL_VECTOR std::size_t fold_ascii(const char* in, std::size_t size, char* out) {
  std::size_t at = 0;
  for (; at + kFoldBytes <= size; at += kFoldBytes) {
    const std::size_t folded = fold_some(in + at, out + at);
    if (folded != kFoldBytes) return at + folded;
  }
  std::array<char, kFoldBytes> last{};
  std::memcpy(last.data(), in + at, size - at);
  return std::min(size, at + fold_some(last.data(), out + at));
}

TOKENMILL_VECTOR std::uint32_t* word_edges(const char* text, std::size_t size, std::uint32_t* out) {
  std::uint64_t carry = 0;
  for (std::uint32_t at = 0; at <= size; at += 64) {
    const std::uint64_t inside = ~equal(load(text + at), '\0');
    std::uint64_t edges = inside ^ (inside << 1 | carry);
    carry = inside >> 63;
    std::uint32_t* const end = out + std::popcount(edges);
    // Prose has some 22 edges in a block. Writing too many is cheaper than a mispredicted branch.
    do {
#pragma GCC unroll 30
      for (int i = 0; i < 30; ++i) {
        *out++ = at + static_cast<std::uint32_t>(lowest_bit(edges));
        edges &= edges - 1;
      }
    } while (edges != 0);
    out = end;
  }
  return out;
}

// Keeps the minima of `kGroups` groups in registers while all the shingles go by.
template <std::size_t kGroups>
TOKENMILL_VECTOR void lower_groups(std::span<const std::uint64_t> shingles,
                                   const std::uint32_t* multipliers, std::uint32_t* minima) {
  std::array<Lanes, kGroups> groups{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kGroups; ++i) groups[i] = load_lanes(minima + (8 * i));
  for (const std::uint64_t shingle : shingles) {
    const Lanes halves = repeat_halves(shingle);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kGroups; ++i) {
      groups[i] = least(groups[i], product(halves, load_lanes(multipliers + (8 * i))));
    }
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kGroups; ++i) store(minima + (8 * i), groups[i]);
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

const WordKernels* vector_word_kernels() {
  static constexpr WordKernels kKernels{fold_ascii, word_edges, lower_minima};
  return cpu_has_vectors() ? &kKernels : nullptr;
}

}  // namespace tokenmill::simd

#else

const tokenmill::simd::WordKernels* tokenmill::simd::vector_word_kernels() { return nullptr; }

#endif
