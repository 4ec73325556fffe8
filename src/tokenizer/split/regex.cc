#include "tokenizer/split/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <new>

#include "tokenmill/tokenizer.h"

namespace tokenmill {
namespace {

std::string message(int error) {
  std::array<char, 256> text{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(text.data()), text.size());
  return text.data();
}

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Regex::Regex(const std::string& pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  // Guessing where a match can start goes wrong around atomic groups in PCRE2 10.42.
  constexpr std::uint32_t kOptions = PCRE2_UTF | PCRE2_NO_START_OPTIMIZE;
  code_.reset(pcre2_compile(units(pattern), pattern.size(), kOptions, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) throw UnsupportedTokenizer("a split pattern that PCRE2 refuses: " + message(error));
  std::uint32_t matches_empty = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_MATCHEMPTY, &matches_empty);
  if (matches_empty != 0) throw UnsupportedTokenizer("a split pattern that can match empty text");
  // Where this fails, pcre2_match interprets the pattern instead.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

RegexSearch::RegexSearch() : match_(pcre2_match_data_create(1, nullptr), pcre2_match_data_free) {
  if (!match_) throw std::bad_alloc();
}

std::optional<std::string_view> RegexSearch::find(const Regex& regex, std::string_view text) {
  const int result = pcre2_match(regex.code_.get(), units(text), text.size(), 0, PCRE2_NO_UTF_CHECK,
                                 match_.get(), nullptr);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) {
    throw Error("the tokenizer's split pattern gave up (" + message(result) + ")");
  }
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(match_.get());
  return text.substr(found[0], found[1] - found[0]);
}

}  // namespace tokenmill
