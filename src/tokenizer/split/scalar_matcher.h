#pragma once

#include <cstdint>
#include <string_view>

#include "tokenizer/split/pattern.h"

namespace tokenmill {

// Matches a Pattern a character at a time. It is the oracle for the mask splitter, settles the
// spots that masks can't, and does all the splitting where there is no SIMD.
class ScalarMatcher {
 public:
  // `text` is valid UTF-8, and must outlive this.
  ScalarMatcher(const Pattern& pattern, std::string_view text);

  // The end of the piece that starts at `start`, which lies inside the text.
  [[nodiscard]] const char* piece_end(const char* start) const;

 private:
  [[nodiscard]] const char* gpt2(const char* at) const;
  [[nodiscard]] const char* cl100k(const char* at) const;
  [[nodiscard]] const char* o200k(const char* at) const;
  [[nodiscard]] const char* deepseek(const char* at) const;

  // The character's simd::CharClass bits, or kEnd.
  [[nodiscard]] unsigned classes(const char* at) const;
  template <typename Predicate>
  const char* skip(const char* at, Predicate wanted) const;
  [[nodiscard]] const char* skip_bytes(const char* at, std::string_view wanted) const;
  [[nodiscard]] const char* contraction(const char* at) const;
  [[nodiscard]] const char* digits(const char* at) const;
  [[nodiscard]] const char* cased_word(const char* at) const;
  [[nodiscard]] const char* punctuation_or_spaces(const char* at, unsigned letter,
                                                  std::string_view tail) const;
  [[nodiscard]] const char* spaces(const char* at, unsigned split_off) const;

  Pattern pattern_;
  const char* end_;
  const std::uint8_t* table_;
  bool digits_ran_first_;
};

}  // namespace tokenmill
