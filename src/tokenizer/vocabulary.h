#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

// Ids take 21 bits in MergeTable, and the largest value stands for none.
inline constexpr TokenId kNoToken = (1U << 21) - 1;

// How a tokenizer.json spells the bytes of text that a token stands for.
enum class Spelling : std::uint8_t {
  kPlain,
  kByteLevel,  // See byte_alphabet.h.
  kSpaceMark,  // A blank as U+2581, as SentencePiece does.
};

inline constexpr std::string_view kSpaceMark = "\u2581";

// A model's tokens, by id and by bytes.
class Vocabulary {
 public:
  explicit Vocabulary(std::size_t token_count = 0, Spelling spelling = Spelling::kByteLevel);

  // Writes the bytes that valid UTF-8 spells, which are no more than it has, and returns their end.
  // Returns null if no text is spelled so.
  char* write_bytes(std::string_view spelling, char* out) const;

  // Takes up to `token_count` tokens. Throws UnsupportedTokenizer on a repeated token or id.
  void add(std::string_view spelling, std::uint64_t id);
  struct Listed {
    std::string_view spelling;
    std::uint64_t id;
  };
  // The same for some dozens, and faster, since their cache misses overlap.
  void add_each(std::span<const Listed> tokens);

  // kNoToken if there is none.
  [[nodiscard]] TokenId find(std::string_view bytes) const;
  // The same for many, and several times as fast, since their cache misses overlap.
  void find_each(std::span<const std::string_view> wanted, TokenId* ids) const;
  // The token that is spelled <0x0A>, say.
  [[nodiscard]] TokenId find_fallback_byte(std::uint8_t byte) const;
  [[nodiscard]] TokenId find_spelling(std::string_view spelling) const;

  // Empty for an unused id, and for a token that spells no text.
  [[nodiscard]] std::string_view bytes(TokenId id) const {
    return id < spans_.size() ? std::string_view(&bytes_[spans_[id].begin], spans_[id].size) : "";
  }
  [[nodiscard]] std::optional<std::string> spelling(TokenId id) const;

  [[nodiscard]] Spelling spelled() const { return spelling_; }
  [[nodiscard]] std::size_t token_count() const { return token_count_; }
  [[nodiscard]] TokenId id_limit() const { return static_cast<TokenId>(spans_.size()); }

 private:
  struct Span {
    std::uint32_t begin;
    std::uint32_t size;
  };

  // On failure it appends nothing, and returns false.
  bool append_bytes(std::string_view spelling, std::string& out) const;
  // All of add() but making the token findable by its bytes.
  void store(Listed token);
  // Where `wanted` is, or would go.
  [[nodiscard]] std::size_t slot_of(std::string_view wanted, std::uint64_t hash) const;

  Spelling spelling_;
  std::string bytes_;
  std::vector<Span> spans_;
  // Open addressing. Each holds an id, and above it some bits of the hash.
  std::vector<std::uint32_t> slots_;
  // Tokens that no merge can make: some models list their special tokens here.
  std::map<TokenId, std::string> unmergeable_;
  std::map<std::string, TokenId, std::less<>> unmergeable_ids_;
  std::size_t token_count_ = 0;
};

}  // namespace tokenmill
