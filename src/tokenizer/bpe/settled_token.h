#pragma once

#include <array>
#include <string_view>

#include "tokenmill/tokenizer.h"

// A token whose id is known, as a piece that no UTF-8 equals. Added tokens can be as frequent as
// line ends; in this form they go through the cache with the text around them.
namespace tokenmill::settled_token {

inline constexpr char kOpen = '\xFF';
inline constexpr char kClose = '\xFE';

inline std::array<char, 6> piece_of(TokenId id) {
  const auto six_bits = [id](int from) { return static_cast<char>(0x80 | (id >> from & 0x3F)); };
  return {kOpen, six_bits(18), six_bits(12), six_bits(6), six_bits(0), kClose};
}

inline TokenId id_of(std::string_view piece) {
  TokenId id = 0;
  for (const char byte : piece.substr(1, 4)) id = id << 6 | (byte & 0x3F);
  return id;
}

}  // namespace tokenmill::settled_token
