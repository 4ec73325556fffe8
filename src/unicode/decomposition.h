#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tokenmill::unicode {

enum class Equivalence : std::uint8_t { kCanonical, kCompatible };

// Appends a character's NFD or NFKD.
void decompose(char32_t code, Equivalence equivalence, std::u32string& out);

// Its NFD; empty if that is the character itself, or it is a Hangul syllable.
std::u32string_view tabled_decomposition(char32_t code);

std::uint8_t combining_class(char32_t code);

// Whether each run of marks in valid UTF-8 is in the order of their combining classes.
bool marks_are_ordered(std::string_view text);

}  // namespace tokenmill::unicode
