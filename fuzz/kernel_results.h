#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simd/word_kernels.h"

// What each kernel makes of any bytes, in a form that can be compared between instruction sets.
// A buffer has just the padding that its kernel may use, so that a sanitizer sees any more.
namespace tokenmill {

inline std::vector<char> padded(std::string_view bytes, std::size_t padding, char filler) {
  std::vector<char> copy(bytes.begin(), bytes.end());
  copy.insert(copy.end(), padding, filler);
  copy.shrink_to_fit();
  return copy;
}

// For each stop, its position and the text since the one before.
inline auto unescaped(const simd::Kernels& set, std::string_view bytes) {
  const std::vector<char> in = padded(bytes, simd::kPadding, '\n');
  std::vector<char> out(in.size());
  std::vector<std::pair<std::size_t, std::string>> runs;
  for (std::size_t at = 0; at < bytes.size(); at = runs.back().first + 1) {
    const simd::Unescaped end = set.unescape_json(&in[at], &out[at]);
    runs.emplace_back(end.in - in.data(), std::string(&out[at], end.out));
  }
  return runs;
}

// The runs between the bytes at which folding stops.
inline std::vector<std::string> folded(const simd::Kernels& set, std::string_view bytes) {
  const std::vector<char> in(bytes.begin(), bytes.end());
  std::vector<char> out(in.size() + simd::kPadding);
  std::vector<std::string> runs;
  for (std::size_t at = 0; at < in.size(); at += runs.back().size() + 1) {
    runs.emplace_back(&out[at],
                      simd::word_kernels(set).fold_ascii(&in[at], in.size() - at, &out[at]));
  }
  return runs;
}

inline std::vector<std::uint32_t> edges(const simd::Kernels& set, std::string_view bytes) {
  const std::vector<char> in = padded(bytes, simd::kPadding, '\0');
  std::vector<std::uint32_t> out(in.size());
  return {out.data(), simd::word_kernels(set).word_edges(in.data(), bytes.size(), out.data())};
}

// The bytes serve both as shingles and as multipliers.
inline std::vector<std::uint32_t> minima(const simd::Kernels& set, std::string_view bytes) {
  std::vector<std::uint64_t> shingles(bytes.size() / 8);
  std::vector<std::uint32_t> multipliers(bytes.size() / 32 * simd::kPermutationGroup);
  if (multipliers.empty()) return {};
  std::memcpy(shingles.data(), bytes.data(), shingles.size() * 8);
  std::memcpy(multipliers.data(), bytes.data(), multipliers.size() * 4);
  std::vector<std::uint32_t> found(multipliers.rbegin(), multipliers.rend());
  simd::word_kernels(set).lower_minima(shingles, multipliers, found.data());
  return found;
}

}  // namespace tokenmill
