#include "tokenizer/split/scalar_matcher.h"

#include "base/utf8.h"
#include "simd/char_masks.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

using enum simd::CharClass;
using enum Pattern::Family;

constexpr unsigned kEnd = 256;

bool is_newline(char c) { return c == '\n' || c == '\r'; }
bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
const char* next(const char* at) { return at + utf8::length(*at); }
auto any_of(unsigned bits) {
  return [bits](unsigned found) { return (found & bits) != 0; };
}
auto none_of(unsigned bits) {
  return [bits](unsigned found) { return (found & (bits | kEnd)) == 0; };
}

}  // namespace

ScalarMatcher::ScalarMatcher(const Pattern& pattern, std::string_view text)
    : pattern_(pattern),
      end_(text.data() + text.size()),
      table_(unicode::char_classes()),
      digits_ran_first_(pattern.family == kGpt2 && pattern.max_digits == 1) {}

inline unsigned ScalarMatcher::classes(const char* at) const {
  if (at == end_) return kEnd;
  const char32_t code = utf8::decode(at).code;
  if (code > 0xFFFF && digits_ran_first_ && unicode::is_numeric(code)) return kNumber;
  return table_[code];
}

template <typename Predicate>
const char* ScalarMatcher::skip(const char* at, Predicate wanted) const {
  // The branch lets the CPU run ahead through ASCII, without waiting for each length.
  while (wanted(classes(at))) at = utf8::is_ascii(*at) ? at + 1 : next(at);
  return at;
}

const char* ScalarMatcher::skip_bytes(const char* at, std::string_view wanted) const {
  while (at != end_ && (*at == wanted[0] || *at == wanted[1] || *at == wanted.back())) ++at;
  return at;
}

// 's|'t|'re|'ve|'m|'ll|'d, in either case except for GPT-2. Returns `at` if none is there.
const char* ScalarMatcher::contraction(const char* at) const {
  if (end_ - at < 2 || *at != '\'' || !pattern_.contractions) return at;
  const int fold = pattern_.family == kGpt2 ? 0 : 0x20;
  const int first = at[1] | fold;
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return at + 2;
  if (end_ - at < 3) return at;
  const int second = at[2] | fold;
  const bool long_s = fold != 0 && std::string_view(at + 1, 2) == "\u017F";
  const bool matches =
      ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l');
  return matches || long_s ? at + 3 : at;
}

const char* ScalarMatcher::digits(const char* at) const {
  if (pattern_.max_digits == 0) return skip(at, any_of(kNumber));
  for (unsigned left = pattern_.max_digits; left != 0 && (classes(at) & kNumber) != 0; --left) {
    at = next(at);
  }
  return at;
}

// \s*[\r\n]+|\s+(?!\S)|\s+, less the first for GPT-2. A character in `split_off` went to another
// part of the text before this pattern ran, so it looks like the end.
const char* ScalarMatcher::spaces(const char* at, unsigned split_off) const {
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

// " ?[^\s\p{L}\p{N}]+" and then any of the two or three bytes of `tail`, or else spaces().
const char* ScalarMatcher::punctuation_or_spaces(const char* at, unsigned letter,
                                                 std::string_view tail) const {
  const char* const body = *at == ' ' ? at + 1 : at;
  const char* const end = skip(body, none_of(letter | kNumber | kSpace));
  return end != body ? skip_bytes(end, tail) : spaces(at, 0);
}

const char* ScalarMatcher::gpt2(const char* at) const {
  if (const char* end = contraction(at); end != at) return end;
  const unsigned split_off = digits_ran_first_ ? unsigned{kNumber} : 0U;
  const char* const body = *at == ' ' && (classes(at + 1) & split_off) == 0 ? at + 1 : at;
  const unsigned first = classes(body);
  if ((first & kLetter) != 0) return skip(body, any_of(kLetter));
  if ((first & kNumber) != 0) return digits(body);
  if ((first & (kSpace | kEnd)) == 0) return skip(body, none_of(kLetter | kNumber | kSpace));
  return spaces(at, split_off);
}

const char* ScalarMatcher::cl100k(const char* at) const {
  if (const char* end = contraction(at); end != at) return end;
  const unsigned letter = pattern_.marks_join_letters ? kLetter | kMark : unsigned{kLetter};
  const unsigned first = classes(at);
  if ((first & kNumber) != 0) return digits(at);
  if ((first & letter) != 0 || (!is_newline(*at) && (classes(next(at)) & letter) != 0)) {
    return skip(next(at), any_of(letter));
  }
  return punctuation_or_spaces(at, letter, "\r\n");
}

// Upper case, then lower case; letters without case, and marks, count as both.
const char* ScalarMatcher::cased_word(const char* at) const {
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

const char* ScalarMatcher::o200k(const char* at) const {
  const unsigned first = classes(at);
  if ((first & kNumber) != 0) return digits(at);
  if ((first & (kLetter | kMark)) != 0) return contraction(cased_word(at));
  if (!is_newline(*at) && (classes(next(at)) & (kLetter | kMark)) != 0) {
    return contraction(cased_word(next(at)));
  }
  return punctuation_or_spaces(at, kLetter, "\r\n/");
}

const char* ScalarMatcher::deepseek(const char* at) const {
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
    return part == 0 ? skip_bytes(end, "\r\n") : end;
  }
  if ((first & kSpace) != 0) return spaces(at, kNumber | kHanKana);
  // What no alternative matches, such as control characters, is a piece up to the next match.
  at = next(at);
  while (classes(at) == part && !letter(classes(next(at)))) at = next(at);
  return at;
}

const char* ScalarMatcher::piece_end(const char* start) const {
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

}  // namespace tokenmill
