#pragma once

#include <cstdint>

#include "base/anywhere.h"
#include "base/utf8.h"
#include "simd/char_masks.h"
#include "tokenizer/split/pattern.h"

namespace tokenmill::gpu {

// Follows each text on the device. No UTF-8 has it.
inline constexpr char kTextEnd = '\xFF';

// A cut is a place where a text can be taken as two, with the same pieces. The two characters
// beside it tell, so threads can start anywhere in a document. From one cut to the next is a
// stretch, which is nearly always a word with the blank before it:
//
//   |It's| 12|%| of| 水車|、と|\n\nso|.
class Cuts {
 public:
  // `classes` is char_classes_for(pattern).
  TOKENMILL_ANYWHERE Cuts(const Pattern& pattern, const std::uint8_t* classes)
      : classes_(classes),
        in_word_(marks_join_letters(pattern) ? simd::kLetter | simd::kMark
                                             : unsigned{simd::kLetter}) {}

  // `at` is past the start of valid UTF-8, or of several such texts with their kTextEnd.
  TOKENMILL_ANYWHERE bool is_before(const char* at) const {
    if (utf8::is_continuation(*at)) return false;
    if (*at == kTextEnd || at[-1] == kTextEnd) return true;
    const unsigned before = classes_[utf8::decode_before(at).code];
    const unsigned after = classes_[utf8::decode(at).code];
    // How white space is divided depends on what follows it.
    if ((before & simd::kSpace) != 0) return false;
    if (((before ^ after) & simd::kNumber) != 0) return true;
    // An apostrophe may begin a contraction that the word takes.
    if ((before & simd::kLetter) != 0) return (after & in_word_) == 0 && *at != '\'';
    // Punctuation takes the line ends after it.
    return (after & simd::kSpace) != 0 && *at != '\n' && *at != '\r';
  }

 private:
  TOKENMILL_ANYWHERE static bool marks_join_letters(const Pattern& pattern) {
    return pattern.marks_join_letters || pattern.family == Pattern::Family::kO200k ||
           pattern.family == Pattern::Family::kDeepSeek;
  }

  const std::uint8_t* classes_;
  unsigned in_word_;
};

}  // namespace tokenmill::gpu
