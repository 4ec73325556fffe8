#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/kernels.h"

namespace tokenmill::simd {

// MinHash takes its permutations in groups of this many.
inline constexpr std::size_t kPermutationGroup = 8;

// One instruction set's kernels for hashing words. All sets give the same results.
struct WordKernels {
  // Writes fold_ascii_byte() of each byte before the first digit or non-ASCII byte, and returns
  // how many that is. It may write kPadding bytes more, but reads only `size`.
  std::size_t (*fold_ascii)(const char* in, std::size_t size, char* out);

  // Writes where each run of non-zero bytes starts and ends, and returns the end of that list.
  // kPadding zeros must follow the text, and `out` needs room for `size` + kPadding.
  std::uint32_t* (*word_edges)(const char* text, std::size_t size, std::uint32_t* out);

  // Lowers minima[i] to the least product, modulo 2^32, of multipliers[i] and a shingle's half:
  // the low one for an even i, and the high one for an odd i.
  void (*lower_minima)(std::span<const std::uint64_t> shingles,
                       std::span<const std::uint32_t> multipliers, std::uint32_t* minima);
};

// A letter in lower case, and zero for anything else.
constexpr char fold_ascii_byte(char byte) {
  const auto lower = static_cast<std::uint8_t>(byte | 0x20);
  return static_cast<std::uint8_t>(lower - 'a') < 26 ? static_cast<char>(lower) : '\0';
}

// For the same instruction set as `set`.
const WordKernels& word_kernels(const Kernels& set = active());

}  // namespace tokenmill::simd
