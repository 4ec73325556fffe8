#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/bpe/merge_table.h"

namespace tokenmill {

// The tokens that a piece consists of before any merge: one for each character that starts whole,
// and one for each other byte.
//
// SentencePiece defines BPE so. Byte-level BPE starts from bytes, but a character can start whole
// where its own merges are sure to come before any other that involves its bytes. That saves most
// of the merges in text that is not Latin.
class StartSymbols {
 public:
  // Chooses by the vocabulary's spelling. For SentencePiece, it throws UnsupportedTokenizer unless
  // every character has a token, or else its bytes have tokens that no merge involves.
  StartSymbols(const Vocabulary& vocabulary, std::span<const Merge> merges);

  // Writes one token a byte at most, and returns their number. Bytes that the vocabulary lacks are
  // left out, as `tokenizers` does.
  std::uint32_t write(std::string_view piece, TokenId* out) const;

  // kNoToken if the vocabulary lacks that byte.
  [[nodiscard]] TokenId token_of(char byte) const { return byte_tokens_[index(byte)]; }
  [[nodiscard]] Rank rank_of_bytes(char left, char right) const {
    return byte_pairs_[index(left) << 8 | index(right)];
  }
  // Whether it lacks any byte that UTF-8 uses.
  [[nodiscard]] bool lacks_bytes() const { return lacks_bytes_; }

 private:
  static std::size_t index(char byte) { return static_cast<std::uint8_t>(byte); }

  void find_bytes();
  void find_fallback_bytes(std::span<const Merge> merges);
  void find_safe_characters(std::span<const Merge> merges);

  const Vocabulary& vocabulary_;
  bool every_character_;
  bool lacks_bytes_ = false;
  std::array<TokenId, 256> byte_tokens_{};
  std::vector<Rank> byte_pairs_;
  // For each character of up to three bytes: its token or kNoToken, and above that, the neighbours
  // beside which it must start as bytes.
  std::vector<std::uint32_t> characters_;
};

// Whether the vocabulary lacks a byte that valid UTF-8 can hold.
bool lacks_utf8_bytes(const Vocabulary& vocabulary);

}  // namespace tokenmill
