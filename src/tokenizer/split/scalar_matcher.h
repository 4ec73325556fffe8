#pragma once

#include <cstdint>
#include <string_view>

#include "tokenizer/split/pattern.h"

namespace tokenmill {

// A byte of simd::CharClass bits for each code point, as `pattern` sees them.
const std::uint8_t* char_classes_for(const Pattern& pattern);

// Matches a Pattern a character at a time. It is the oracle for the mask splitter, settles the
// spots that masks can't, and does all the splitting where there is no SIMD.
class ScalarMatcher {
 public:
  // `text` is valid UTF-8, and must outlive this.
  ScalarMatcher(const Pattern& pattern, std::string_view text)
      : pattern_(pattern), end_(text.data() + text.size()), table_(char_classes_for(pattern)) {}

  // The end of the piece that starts at `start`, which lies inside the text.
  [[nodiscard]] const char* piece_end(const char* start) const;

 private:
  Pattern pattern_;
  const char* end_;
  const std::uint8_t* table_;
};

}  // namespace tokenmill
