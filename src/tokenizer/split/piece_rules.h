#pragma once

#include <cstdint>

#include "base/anywhere.h"
#include "base/utf8.h"
#include "simd/char_masks.h"
#include "tokenizer/split/pattern.h"

namespace tokenmill {

// Each Pattern, a character at a time: all of ScalarMatcher's work, and of a GPU's splitting.
class PieceRules {
 public:
  // `table` is char_classes_for(pattern), and `end` that of a text in valid UTF-8.
  TOKENMILL_ANYWHERE PieceRules(const Pattern& pattern, const std::uint8_t* table, const char* end)
      : pattern_(pattern), end_(end), table_(table) {}

  // The end of the piece that starts at `start`, which lies inside the text.
  TOKENMILL_ANYWHERE const char* piece_end(const char* start) const {
    switch (pattern_.family) {
      case kGpt2:
        return gpt2(start);
      case kCl100k:
        return cl100k(start);
      case kO200k:
        return o200k(start);
      case kDeepSeek:
        break;
    }
    return deepseek(start);
  }

 private:
  using enum simd::CharClass;
  using enum Pattern::Family;

  static constexpr unsigned kEnd = 256;

  struct AnyOf {
    unsigned bits;
    TOKENMILL_ANYWHERE bool operator()(unsigned found) const { return (found & bits) != 0; }
  };
  struct NoneOf {
    unsigned bits;
    TOKENMILL_ANYWHERE bool operator()(unsigned found) const {
      return (found & (bits | kEnd)) == 0;
    }
  };

  TOKENMILL_ANYWHERE static bool is_newline(char c) { return c == '\n' || c == '\r'; }
  TOKENMILL_ANYWHERE static bool is_ascii_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  }
  TOKENMILL_ANYWHERE static const char* next(const char* at) { return at + utf8::length(*at); }

  // The character's simd::CharClass bits, or kEnd.
  TOKENMILL_ANYWHERE unsigned classes(const char* at) const {
    return at == end_ ? kEnd : table_[utf8::decode(at).code];
  }

  template <typename Predicate>
  TOKENMILL_ANYWHERE const char* skip(const char* at, Predicate wanted) const {
    // The branch lets the CPU run ahead through ASCII, without waiting for each length.
    while (wanted(classes(at))) at = utf8::is_ascii(*at) ? at + 1 : next(at);
    return at;
  }

  TOKENMILL_ANYWHERE const char* skip_line_ends(const char* at, bool or_slashes) const {
    while (at != end_ && (is_newline(*at) || (or_slashes && *at == '/'))) ++at;
    return at;
  }

  // 's|'t|'re|'ve|'m|'ll|'d, in either case except for GPT-2. Returns `at` if none is there.
  TOKENMILL_ANYWHERE const char* contraction(const char* at) const {
    if (end_ - at < 2 || *at != '\'' || !pattern_.contractions) return at;
    const int fold = pattern_.family == kGpt2 ? 0 : 0x20;
    const int first = at[1] | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return at + 2;
    if (end_ - at < 3) return at;
    const int second = at[2] | fold;
    const bool long_s = fold != 0 && at[1] == '\xC5' && at[2] == '\xBF';  // U+017F
    const bool matches =
        ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l');
    return matches || long_s ? at + 3 : at;
  }

  TOKENMILL_ANYWHERE const char* digits(const char* at) const {
    if (pattern_.max_digits == 0) return skip(at, AnyOf{kNumber});
    for (unsigned left = pattern_.max_digits; left != 0 && (classes(at) & kNumber) != 0; --left) {
      at = next(at);
    }
    return at;
  }

  // \s*[\r\n]+|\s+(?!\S)|\s+, less the first for GPT-2. A character in `split_off` went to another
  // part of the text before this pattern ran, so it looks like the end.
  TOKENMILL_ANYWHERE const char* spaces(const char* at, unsigned split_off) const {
    const char* const start = at;
    const char* last = at;
    const char* after_newline = nullptr;
    for (; (classes(at) & kSpace) != 0; at = next(at)) {
      last = at;
      if (is_newline(*at)) after_newline = at + 1;
    }
    if (after_newline != nullptr && pattern_.family != kGpt2) return after_newline;
    return last == start || (classes(at) & (kEnd | split_off)) != 0 ? at : last;
  }

  // " ?[^\s\p{L}\p{N}]+" and then skip_line_ends(), or else spaces().
  TOKENMILL_ANYWHERE const char* punctuation_or_spaces(const char* at, unsigned letter,
                                                       bool or_slashes) const {
    const char* const body = *at == ' ' ? at + 1 : at;
    const char* const end = skip(body, NoneOf{letter | kNumber | kSpace});
    return end != body ? skip_line_ends(end, or_slashes) : spaces(at, 0);
  }

  TOKENMILL_ANYWHERE const char* gpt2(const char* at) const {
    if (const char* end = contraction(at); end != at) return end;
    const unsigned split_off = pattern_.max_digits == 1 ? unsigned{kNumber} : 0U;
    const char* const body = *at == ' ' && (classes(at + 1) & split_off) == 0 ? at + 1 : at;
    const unsigned first = classes(body);
    if ((first & kLetter) != 0) return skip(body, AnyOf{kLetter});
    if ((first & kNumber) != 0) return digits(body);
    if ((first & (kSpace | kEnd)) == 0) return skip(body, NoneOf{kLetter | kNumber | kSpace});
    return spaces(at, split_off);
  }

  TOKENMILL_ANYWHERE const char* cl100k(const char* at) const {
    if (const char* end = contraction(at); end != at) return end;
    const unsigned letter = pattern_.marks_join_letters ? kLetter | kMark : unsigned{kLetter};
    const unsigned first = classes(at);
    if ((first & kNumber) != 0) return digits(at);
    if ((first & letter) != 0 || (!is_newline(*at) && (classes(next(at)) & letter) != 0)) {
      return skip(next(at), AnyOf{letter});
    }
    return punctuation_or_spaces(at, letter, false);
  }

  // Upper case, then lower case; letters without case, and marks, count as both.
  TOKENMILL_ANYWHERE const char* cased_word(const char* at) const {
    const auto is_not = [](unsigned excluded) {
      return [excluded](unsigned found) {
        return (found & (kLetter | kMark)) != 0 && (found & excluded) == 0;
      };
    };
    const char* after_caseless = nullptr;
    for (; is_not(kLower)(classes(at)); at = next(at)) {
      if ((classes(at) & kUpper) == 0) after_caseless = next(at);
    }
    if ((classes(at) & kLower) != 0) return skip(at, is_not(kUpper));
    // The first alternative needs one character that counts as lower case, and backs up to find it.
    return after_caseless != nullptr ? after_caseless : at;
  }

  TOKENMILL_ANYWHERE const char* o200k(const char* at) const {
    const unsigned first = classes(at);
    if ((first & kNumber) != 0) return digits(at);
    if ((first & (kLetter | kMark)) != 0) return contraction(cased_word(at));
    if (!is_newline(*at) && (classes(next(at)) & (kLetter | kMark)) != 0) {
      return contraction(cased_word(next(at)));
    }
    return punctuation_or_spaces(at, kLetter, true);
  }

  TOKENMILL_ANYWHERE const char* deepseek(const char* at) const {
    const unsigned first = classes(at);
    if ((first & kNumber) != 0) return digits(at);
    // The last regex never sees across an edge of a run of Han and kana.
    const unsigned part = first & kHanKana;
    const auto in_part = [part](unsigned bits) {
      return [=](unsigned found) { return (found & bits) != 0 && (found & kHanKana) == part; };
    };
    const auto letter = in_part(kLetter | kMark);
    const auto symbol = in_part(kSymbol);

    if (symbol(first) && utf8::is_ascii(*at) && at + 1 != end_ && is_ascii_letter(at[1])) {
      for (++at; at != end_ && is_ascii_letter(*at);) ++at;
      return at;
    }
    if (letter(first) || (!is_newline(*at) && !symbol(first) && letter(classes(next(at))))) {
      return skip(next(at), letter);
    }
    if (const char* body = *at == ' ' ? at + 1 : at; symbol(classes(body))) {
      const char* const end = skip(body, symbol);
      return part == 0 ? skip_line_ends(end, false) : end;
    }
    if ((first & kSpace) != 0) return spaces(at, kNumber | kHanKana);
    // What no alternative matches, such as control characters, is a piece up to the next match.
    at = next(at);
    while (classes(at) == part && !letter(classes(next(at)))) at = next(at);
    return at;
  }

  Pattern pattern_;
  const char* end_;
  const std::uint8_t* table_;
};

}  // namespace tokenmill
