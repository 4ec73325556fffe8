#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "tokenizer/vocabulary.h"

namespace tokenmill {

// Finds places, before a non-ASCII character, that no token of the vocabulary spans. No merge can
// cross one, so a piece may be cut there. A long run of Chinese never recurs; its parts do.
class CutTable {
 public:
  explicit CutTable(const Vocabulary& vocabulary);

  static bool starts_wide_char(char byte) { return static_cast<std::uint8_t>(byte) >= 0xC0; }

  // Reads four bytes on each side of `at`. It may miss a cut, but never allows a wrong one.
  [[nodiscard]] bool can_cut_before(const char* at) const {
    std::uint64_t around = 0;
    std::memcpy(&around, at - 4, sizeof around);
    const unsigned shapes = shapes_[pair_of(around)];
    for (unsigned others = shapes & ~(1U << kFullShape); others != 0; others &= others - 1) {
      if (has(around, __builtin_ctz(others)) != 0) return false;
    }
    // In Chinese this one decides, as often one way as the other: it must not be a branch.
    return (has(around, kFullShape) & shapes >> kFullShape) == 0;
  }

 private:
  // A token that spans a place is known by up to this many of its bytes on each side. How many it
  // has on each side is its shape.
  static constexpr int kContext = 3;
  static constexpr int kFullShape = (kContext - 1) * 5;
  static constexpr int kFilterBits = 21;

  static std::size_t pair_of(std::uint64_t around) {
    return (around >> 24 & 0xFF) | (around >> 24 & 0x3F00);
  }
  static std::size_t filter_bit(std::uint64_t around, int shape) {
    const int before = (shape / 4) + 1;
    const int after = (shape % 4) + 1;
    const std::uint64_t mask =
        (~std::uint64_t{0} << (32 - (8 * before))) & (~std::uint64_t{0} >> (32 - (8 * after)));
    return (around & mask) * 0x9E3779B97F4A7C15 >> (64 - kFilterBits);
  }

  [[nodiscard]] unsigned has(std::uint64_t around, int shape) const {
    const std::size_t bit = filter_bit(around, shape);
    return filter_[bit / 64] >> bit % 64 & 1;
  }

  // For the two bytes at a place, a bit for each shape that some token has there.
  std::vector<std::uint16_t> shapes_;
  std::vector<std::uint64_t> filter_;
};

}  // namespace tokenmill
