#include "simd/word_kernels.h"

#include <algorithm>
#include <array>

#include "simd/kernel_sets.h"

namespace tokenmill::simd {
namespace {

bool stops_folding(char byte) {
  const auto value = static_cast<std::uint8_t>(byte);
  return value >= 0x80 || static_cast<std::uint8_t>(value - '0') < 10;
}

std::size_t fold_ascii(const char* __restrict in, std::size_t size, char* __restrict out) {
  constexpr std::size_t kBlock = 16;
  std::size_t at = 0;
  // With no branch inside a block, compilers vectorize it.
  for (; at + kBlock <= size; at += kBlock) {
    std::uint8_t stops = 0;
#pragma GCC unroll 1
    for (std::size_t i = 0; i < kBlock; ++i) {
      out[at + i] = fold_ascii_byte(in[at + i]);
      stops |= stops_folding(in[at + i]) ? 1 : 0;
    }
    if (stops != 0) break;
  }
  for (; at < size && !stops_folding(in[at]); ++at) out[at] = fold_ascii_byte(in[at]);
  return at;
}

std::uint32_t* word_edges(const char* text, std::size_t size, std::uint32_t* out) {
  bool was_inside = false;
  for (std::uint32_t at = 0; at <= size; ++at) {
    const bool inside = text[at] != 0;
    *out = at;
    out += inside != was_inside ? 1 : 0;
    was_inside = inside;
  }
  return out;
}

void lower_minima(std::span<const std::uint64_t> shingles,
                  std::span<const std::uint32_t> multipliers, std::uint32_t* __restrict minima) {
  for (const std::uint64_t shingle : shingles) {
    std::array<std::uint32_t, kPermutationGroup> halves{};
    for (std::size_t i = 0; i < halves.size(); ++i) {
      halves[i] = static_cast<std::uint32_t>(shingle >> (i % 2 * 32));
    }
    for (std::size_t group = 0; group < multipliers.size(); group += halves.size()) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < halves.size(); ++i) {
        const std::uint32_t least = minima[group + i];
        minima[group + i] = std::min(least, halves[i] * multipliers[group + i]);
      }
    }
  }
}

}  // namespace

const WordKernels& word_kernels(const Kernels& set) {
  static constexpr WordKernels kScalar{fold_ascii, word_edges, lower_minima};
  return &set == vector_kernels() ? *vector_word_kernels() : kScalar;
}

}  // namespace tokenmill::simd
