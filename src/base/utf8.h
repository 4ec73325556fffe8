#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/anywhere.h"

namespace tokenmill::utf8 {

inline constexpr char32_t kReplacement = 0xFFFD;
inline constexpr char32_t kCodePoints = 0x110000;

TOKENMILL_ANYWHERE constexpr bool is_ascii(char byte) {
  return static_cast<std::uint8_t>(byte) < 0x80;
}
TOKENMILL_ANYWHERE constexpr bool is_continuation(char byte) {
  return (static_cast<std::uint8_t>(byte) & 0xC0) == 0x80;
}

// The length of the character that starts with `lead`.
TOKENMILL_ANYWHERE constexpr unsigned length(char lead) {
  const auto byte = static_cast<std::uint8_t>(lead);
  return 1U + (byte >= 0xC0 ? 1 : 0) + (byte >= 0xE0 ? 1 : 0) + (byte >= 0xF0 ? 1 : 0);
}

struct Char {
  char32_t code;
  unsigned length;
};

// `at` must be the start of a valid character.
TOKENMILL_ANYWHERE inline Char decode(const char* at) {
  const auto bits = [at](int i, unsigned mask) { return static_cast<std::uint8_t>(at[i]) & mask; };
  const unsigned lead = bits(0, 0xFF);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xE0) return {bits(0, 0x1F) << 6 | bits(1, 0x3F), 2};
  if (lead < 0xF0) return {bits(0, 0x0F) << 12 | bits(1, 0x3F) << 6 | bits(2, 0x3F), 3};
  return {bits(0, 0x07) << 18 | bits(1, 0x3F) << 12 | bits(2, 0x3F) << 6 | bits(3, 0x3F), 4};
}

// The character that ends just before `end`, in valid text.
TOKENMILL_ANYWHERE inline Char decode_before(const char* end) {
  --end;
  while (is_continuation(*end)) --end;
  return decode(end);
}

// Writes one to four bytes and returns their end.
inline char* encode(char32_t code, char* out) {
  const auto put = [&out](char32_t byte) { *out++ = static_cast<char>(byte); };
  if (code < 0x80) {
    put(code);
    return out;
  }
  if (code < 0x800) {
    put(0xC0 | code >> 6);
  } else {
    if (code < 0x10000) {
      put(0xE0 | code >> 12);
    } else {
      put(0xF0 | code >> 18);
      put(0x80 | (code >> 12 & 0x3F));
    }
    put(0x80 | (code >> 6 & 0x3F));
  }
  put(0x80 | (code & 0x3F));
  return out;
}

void append(char32_t code, std::string& out);

bool is_valid(std::string_view bytes);

// Replaces each maximal invalid subpart by U+FFFD, as Python and Rust do.
std::string repaired(std::string_view bytes);

}  // namespace tokenmill::utf8
