#pragma once

#include <string>
#include <string_view>

namespace tokenmill {

// Rewrites a pattern for Oniguruma, the engine of `tokenizers`, so that PCRE2 matches the same.
// Every class is spelled out as ranges, since the two know different Unicode versions. Throws
// UnsupportedTokenizer for any syntax whose meaning is not certain to carry over.
std::string translate_regex(std::string_view pattern);

// A pattern for PCRE2 that matches `text` and nothing else.
std::string literal_regex(std::string_view text);

}  // namespace tokenmill
