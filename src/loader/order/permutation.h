#pragma once

#include <bit>
#include <cstdint>

#include "base/anywhere.h"

// Everything in this folder is part of the order, which docs/loader-order.md specifies and users'
// checkpoints rely on. It uses integers alone.

namespace tokenmill::loader {

inline constexpr std::uint64_t kOrderVersion = 1;

// Sample numbers stay below this, so that no sum or product of the order overflows.
inline constexpr std::uint64_t kEndless = std::uint64_t{1} << 62;

__extension__ using Wide = __int128;

// a * b / c, rounded down.
TOKENMILL_ANYWHERE constexpr std::uint64_t scaled(std::uint64_t a, std::uint64_t b,
                                                  std::uint64_t c) {
  return static_cast<std::uint64_t>(Wide{a} * b / c);
}

TOKENMILL_ANYWHERE constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) {
  return (a / b) + (a % b != 0 ? 1 : 0);
}

// Kernels can't call the standard library, so these two stand in for it.

TOKENMILL_ANYWHERE inline unsigned bits_in(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return static_cast<unsigned>(std::bit_width(value));
#endif
}

// The last number from `low` to before `high` for which `holds`, which is true up to there.
template <typename Holds>
TOKENMILL_ANYWHERE std::uint64_t last_where(std::uint64_t low, std::uint64_t high,
                                            const Holds& holds) {
  while (high - low > 1) {
    const std::uint64_t middle = low + ((high - low) / 2);
    if (holds(middle)) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

// Output number `x` of SplitMix64, started at `key`.
TOKENMILL_ANYWHERE constexpr std::uint64_t hash(std::uint64_t key, std::uint64_t x) {
  std::uint64_t z = key + ((x + 1) * 0x9E3779B97F4A7C15);
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// Where `index` goes in a permutation of [0, size): a Feistel cipher, repeated until in range.
// It has eight bits at least, since narrower ones show patterns.
TOKENMILL_ANYWHERE inline std::uint64_t permute(std::uint64_t key, std::uint64_t size,
                                                std::uint64_t index) {
  constexpr std::uint64_t kRounds = 8;
  const unsigned bits = bits_in((size - 1) | 0xFF);
  const unsigned low_bits = bits / 2;
  const std::uint64_t low_mask = (std::uint64_t{1} << low_bits) - 1;
  const std::uint64_t high_mask = (std::uint64_t{1} << (bits - low_bits)) - 1;
  do {
    std::uint64_t high = index >> low_bits;
    std::uint64_t low = index & low_mask;
    for (std::uint64_t round = 0; round < kRounds; round += 2) {
      high ^= hash(key, (low * kRounds) + round) & high_mask;
      low ^= hash(key, (high * kRounds) + round + 1) & low_mask;
    }
    index = high << low_bits | low;
  } while (index >= size);
  return index;
}

}  // namespace tokenmill::loader
