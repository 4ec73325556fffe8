#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tokenizer/hash_bytes.h"

namespace tokenmill {

// Up to 15 bytes, filled up with 0xFF, which ends no piece; or, for a longer piece, its hash and
// length. Flags are bits of the last byte that are cleared.
struct PieceKey {
  static constexpr std::size_t kMaxShort = 15;
  static constexpr std::size_t kMaxLong = 255;
  static constexpr std::uint64_t kLong = std::uint64_t{1} << 56;
  // A part of a piece may encode unlike the same bytes as a whole piece.
  static constexpr std::uint64_t kPart = std::uint64_t{1} << 57;
  // Only in the cache: the ids are not in the entry. So the search for those that are passes it by.
  static constexpr std::uint64_t kSpilled = std::uint64_t{1} << 58;

  std::uint64_t low;
  std::uint64_t high;

  // Reads 16 bytes.
  static PieceKey of_short(const char* text, std::size_t size) {
    static constexpr auto kFill = [] {
      std::array<std::uint64_t, 32> fill{};
      for (std::size_t n = 0; n < 16; ++n) {
        fill[n] = n < 8 ? ~std::uint64_t{0} << n * 8 : 0;
        fill[16 + n] = ~std::uint64_t{0} << (n < 8 ? 0 : (n - 8) * 8);
      }
      return fill;
    }();
    const auto word = [](const char* at) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, at, sizeof bytes);
      return bytes;
    };
    return {word(text) | kFill[size], word(text + 8) | kFill[16 + size]};
  }
  // The size is below 4 GiB. No entry has the key of a piece that is too long to keep.
  static PieceKey of_long(std::string_view piece) {
    return {piece.size() <= kMaxLong ? hash_bytes(piece) : 0,
            (std::uint64_t{0xFF} << 56 ^ kLong) | piece.size()};
  }

  [[nodiscard]] bool has(std::uint64_t flag) const { return (high & flag) == 0; }
  [[nodiscard]] PieceKey with(std::uint64_t flag) const { return {low, high & ~flag}; }

  [[nodiscard]] std::size_t size() const {
    if (has(kLong)) return static_cast<std::uint32_t>(high);
    const int high_fill = std::countl_one(high | std::uint64_t{0xFF} << 56);
    return 16 - ((high_fill + (high_fill == 64 ? std::countl_one(low) : 0)) / 8);
  }

  // The shift leaves the flags out.
  [[nodiscard]] std::uint64_t hash() const { return (low ^ high << 8) * 0x9E3779B97F4A7C15; }
  bool operator==(const PieceKey&) const = default;
};

}  // namespace tokenmill
