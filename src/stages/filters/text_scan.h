#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// What the rules ask of a text, with Python's idea of spaces, lines and lengths. The text is valid
// UTF-8, padded as byte_vector.h says.

namespace tokenmill::filters {

std::size_t count_chars(std::string_view text);
std::size_t count_byte(std::string_view text, char byte);

std::string_view stripped(std::string_view text);

// Removes and returns the first of str.splitlines(). The text must not be empty.
std::string_view take_line(std::string_view& text);

// Removes and returns the first of str.split(), which is empty if there is none.
std::string_view take_chunk(std::string_view& text);

// How many parts str.split() gives, or at least `enough` if there are more.
std::size_t count_chunks(std::string_view text, double enough);

enum class Script : std::uint8_t { kSpaced, kHanKana, kThaiLike };

// kSpaced, unless letters of the other scripts make up over a quarter of the bytes.
Script script_of(std::string_view text);

// As Python divides, so that a share which equals its limit compares the same way.
inline double ratio(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace tokenmill::filters
