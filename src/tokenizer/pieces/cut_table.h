#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tokenizer/vocabulary.h"

namespace tokenmill {

// Finds places, before a non-ASCII character, that no token of the vocabulary spans. No merge can
// cross one, so a piece may be cut there. A long run of Chinese never recurs; its parts do.
class CutTable {
 public:
  explicit CutTable(const Vocabulary& vocabulary);

  static constexpr std::size_t kSpan = 64;

  // Writes the cuts among the kSpan bytes from `at`, before `end`, and returns their number. It may
  // miss a cut, but never allows a wrong one. Reads four bytes before and after those kSpan.
  std::size_t find_cuts(const char* at, const char* end, const char** cuts) const;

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
    static constexpr auto kMasks = [] {
      std::array<std::uint64_t, 16> masks{};
      for (int i = 0; i < 16; ++i) {
        masks[i] = (~std::uint64_t{0} << (24 - (8 * (i / 4)))) &
                   (~std::uint64_t{0} >> (24 - (8 * (i % 4))));
      }
      return masks;
    }();
    return (around & kMasks[shape]) * 0x9E3779B97F4A7C15 >> (64 - kFilterBits);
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
