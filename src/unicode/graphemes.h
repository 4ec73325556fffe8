#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "unicode/properties.h"

// Extended grapheme clusters, as far as the Precompiled normalizer can tell them apart.
namespace tokenmill::unicode {

// Whether one begins at the character at `at` in valid UTF-8, or the text ends there. Regional
// indicators are not paired. It looks back over a run of marks only from a character that is none.
bool starts_grapheme(std::string_view text, std::size_t at);

// The characters that join almost any before them, and those that join almost any after them.
std::span<const Range> grapheme_suffixes();
std::span<const Range> grapheme_prefixes();

}  // namespace tokenmill::unicode
