#pragma once

#include <array>
#include <cstdint>

#include "base/utf8.h"

namespace tokenmill::filters {

enum Trait : std::uint16_t {
  kSpace = 1 << 0,        // Python's str.isspace().
  kLineBreak = 1 << 1,    // Where Python's str.splitlines() cuts.
  kLetter = 1 << 2,       // \p{L}
  kMark = 1 << 3,         // \p{M}
  kDigit = 1 << 4,        // \p{Nd}
  kPunctuation = 1 << 5,  // \p{P}
  kTerminator = 1 << 6,   // Ends a sentence.
  kNoWord = 1 << 7,       // Gopher counts no word that has only these.

  // For the word splitter. A letter of a script without case is both lower and upper.
  kLower = 1 << 8,
  kUpper = 1 << 9,
  kQuote = 1 << 10,
  kDetached = 1 << 11,    // Comes off either end of a word.
  kPictograph = 1 << 12,  // \p{So}
  kCurrency = 1 << 13,

  // The letters and marks of scripts that put no spaces between words.
  kHanKana = 1 << 14,
  kThaiLike = 1 << 15,  // Thai, Lao, Khmer, Burmese and Tibetan.
};

// A code point's Trait bits.
class Traits {
 public:
  static const Traits& table();

  unsigned operator()(char32_t code) const {
    return code < common_.size() ? common_[code] : worked_out(code);
  }
  // Of the character that starts there, and of the one that ends there.
  unsigned at(const char* start) const { return (*this)(utf8::decode(start).code); }
  unsigned before(const char* end) const { return (*this)(utf8::decode_before(end).code); }

 private:
  Traits();
  static unsigned worked_out(char32_t code);

  std::array<std::uint16_t, 0x10000> common_{};
};

}  // namespace tokenmill::filters
