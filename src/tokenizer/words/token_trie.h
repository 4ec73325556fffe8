#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/huge_array.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// The tokens as words hold them, in a trie of characters. Below its first level, which is an array,
// the nodes lie in one hash table. Each is placed by the hash of its whole text, so that it can be
// fetched before its parent is read.
class TokenTrie {
 public:
  // Where no token starts with the text walked, it has no id and leads nowhere.
  struct Cursor {
    std::uint64_t hash = 0;
    std::uint32_t place = 0;
    std::uint32_t children = 0;  // A filter: see child_bit().
    TokenId id = UINT32_MAX;

    [[nodiscard]] bool at_token() const { return id != UINT32_MAX; }
    // It may err only towards yes.
    [[nodiscard]] bool may_go_on(char32_t code) const { return (children & child_bit(code)) != 0; }
  };

  TokenTrie(const Vocabulary& vocabulary, const WordRules& rules);

  [[nodiscard]] Cursor first(char32_t code) const {
    const Contents& node = first_level_[code];
    return {extended(1, code), ~code, node.children, node.id_plus_one - 1};
  }

  // `cursor` must be at a node, as it is if it may go on.
  [[nodiscard]] Cursor next(const Cursor& cursor, char32_t code) const {
    const std::uint64_t hash = extended(cursor.hash, code);
    const std::uint64_t edge = edge_of(cursor.place, code);
    std::size_t place = home_of(hash);
    // One test for "it was passed, and is another node", which is seldom so.
    while ((slots_[place].edge ^ edge) > kPassed) place = following(place);
    const Slot& slot = slots_[place];
    const std::uint32_t found = (slot.edge & ~kPassed) == edge ? UINT32_MAX : 0;
    return {hash, static_cast<std::uint32_t>(place), slot.node.children & found,
            (slot.node.id_plus_one & found) - 1};
  }

  void prefetch_next(const Cursor& cursor, char32_t code) const {
    __builtin_prefetch(&slots_[home_of(extended(cursor.hash, code))]);
  }

  // `text` must not be empty.
  [[nodiscard]] Cursor after(std::string_view text) const;

 private:
  struct Contents {
    TokenId id_plus_one;  // Zero if it is only the start of tokens.
    std::uint32_t children;
  };
  struct Slot {
    std::uint64_t edge;  // The node's character and its parent's place; zero if there is no node.
    Contents node;
  };
  // In an edge: some node found this slot taken, and lies further on.
  static constexpr std::uint64_t kPassed = std::uint64_t{1} << 63;

  static std::uint32_t child_bit(char32_t code) { return 1U << code % 32; }
  static std::uint64_t extended(std::uint64_t hash, char32_t code) {
    return (std::rotl(hash, 29) ^ code) * 0x9E3779B97F4A7C15;
  }
  static std::uint64_t edge_of(std::uint32_t parent, char32_t code) {
    return std::uint64_t{code + 1} << 32 | parent;
  }
  [[nodiscard]] std::size_t home_of(std::uint64_t hash) const {
    return (hash >> 32) * slots_.size() >> 32;
  }
  [[nodiscard]] std::size_t following(std::size_t place) const {
    return place + 1 == slots_.size() ? 0 : place + 1;
  }

  bool fill(const Vocabulary& vocabulary, const WordRules& rules, std::size_t slots);
  // Returns how many slots that took.
  std::size_t insert(std::u32string_view token, TokenId id);

  HugeArray<Contents> first_level_;  // By character. A node's place there is ~character.
  HugeArray<Slot> slots_;
};

}  // namespace tokenmill
