#include "tokenizer/bpe/seams.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/utf8.h"
#include "tokenizer/bpe/settled_token.h"

namespace tokenmill {

Seams::Seams(const Vocabulary& vocabulary, std::span<const Merge> merges, bool cut_before_blanks)
    : cuts_(0x10000, 1) {
  // Far smaller than the vocabulary, which the merges would read at random.
  std::vector<std::array<char, 2>> edges(vocabulary.id_limit());
  for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view bytes = vocabulary.bytes(id);
    if (!bytes.empty()) edges[id] = {bytes.front(), bytes.back()};
  }
  for (const Merge& merge : merges) cuts(edges[merge.left][1], edges[merge.right][0]) = 0;

  for (int pair = 0; pair < 0x10000; ++pair) {
    const auto before = static_cast<char>(pair);
    const auto after = static_cast<char>(pair >> 8);
    if (utf8::is_continuation(after) || after == settled_token::kClose) cuts(before, after) = 0;
    if (after == ' ' && cut_before_blanks) cuts(before, after) = 1;
  }
}

std::uint8_t& Seams::cuts(char before, char after) {
  return cuts_[std::bit_cast<std::uint16_t>(std::array{before, after})];
}

std::uint32_t* Seams::find_cuts(const char* text, std::uint32_t begin, std::uint32_t end,
                                std::uint32_t* out) const {
  const std::uint8_t* const table = cuts_.data();
#pragma GCC unroll 8
  for (std::size_t at = begin; at < end; ++at) {
    std::uint16_t pair = 0;
    std::memcpy(&pair, text + at - 1, sizeof pair);
    *out = static_cast<std::uint32_t>(at);
    out += table[pair];
  }
  return out;
}

}  // namespace tokenmill
