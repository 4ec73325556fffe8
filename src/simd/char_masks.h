#pragma once

#include <cstdint>

namespace tokenmill::simd {

// What the split patterns ask about a character, as bits of one byte.
enum CharClass : std::uint8_t {
  kLetter = 1,     // \p{L}
  kNumber = 2,     // \p{N}
  kSpace = 4,      // \s
  kUpper = 8,      // \p{Lu} or \p{Lt}
  kLower = 16,     // \p{Ll}
  kMark = 32,      // \p{M}
  kSymbol = 64,    // \p{P} or \p{S}
  kHanKana = 128,  // The ranges that DeepSeek splits off.
};

enum class MaskDetail : std::uint8_t { kBasic, kFull };

// Bit i describes the character that byte i of a 64-byte block belongs to.
struct CharMasks {
  std::uint64_t letter;
  std::uint64_t number;
  std::uint64_t space;
  std::uint64_t blank;    // U+0020
  std::uint64_t newline;  // \r or \n
  std::uint64_t apostrophe;
  std::uint64_t non_ascii;
  std::uint64_t continuation;  // Not the first byte of its character.

  // Filled for MaskDetail::kFull only.
  std::uint64_t upper;
  std::uint64_t lower;
  std::uint64_t mark;
  std::uint64_t symbol;
  std::uint64_t han_kana;
  std::uint64_t slash;
};

}  // namespace tokenmill::simd
