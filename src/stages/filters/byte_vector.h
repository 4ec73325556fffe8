#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Sixteen bytes at a time, in the compiler's own vector type: SSE2 and NEON need no dispatch, and
// other CPUs get plain code. Every text in this folder has simd::kPadding readable bytes after it.
// A `test` takes a pointer and compares the sixteen bytes from there.

namespace tokenmill::filters {

using Bytes = std::uint8_t __attribute__((vector_size(16)));

template <typename T = Bytes>
T load(const char* at) {
  T value{};
  std::memcpy(&value, at, sizeof(T));
  return value;
}

// The first `size` bytes, or eight if there are more.
inline std::uint64_t head_of(const char* at, std::size_t size) {
  static constexpr auto kMasks = [] {
    std::array<std::uint64_t, 9> masks{};
    for (std::size_t i = 1; i < masks.size(); ++i) masks[i] = masks[i - 1] << 8 | 0xFF;
    return masks;
  }();
  return load<std::uint64_t>(at) & kMasks[std::min<std::size_t>(size, 8)];
}

template <typename Matches>
std::uint32_t bits_of(Matches matches) {
#ifdef __SSE2__
  return static_cast<std::uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches)));
#else
  const auto gather = [](std::uint64_t half) {
    return static_cast<std::uint32_t>((half & 0x8040201008040201) * 0x0101010101010101 >> 56);
  };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2> >(matches);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// The first position from `from` on that passes, or the text's size.
template <typename Test>
std::size_t find_where(std::string_view text, std::size_t from, Test test) {
  for (; from < text.size(); from += 16) {
    const std::uint32_t bits = bits_of(test(text.data() + from));
    if (bits != 0) return std::min(from + std::countr_zero(bits), text.size());
  }
  return text.size();
}

template <typename Test>
std::size_t count_where(std::string_view text, Test test) {
  constexpr Bytes kLanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  std::size_t count = 0;
  while (!text.empty()) {
    Bytes sums{};
    for (int step = 0; step < 254 && text.size() >= 16; ++step, text.remove_prefix(16)) {
      sums -= std::bit_cast<Bytes>(test(text.data()));
    }
    if (text.size() < 16) {
      sums -= std::bit_cast<Bytes>(test(text.data()) &
                                   (kLanes < static_cast<std::uint8_t>(text.size())));
      text = {};
    }
    for (int lane = 0; lane < 16; ++lane) count += sums[lane];
  }
  return count;
}

}  // namespace tokenmill::filters
