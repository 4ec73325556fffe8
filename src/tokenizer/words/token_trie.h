#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/huge_array.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// The tokens as words hold them, in a trie of characters. Its nodes lie in one hash table, each
// placed by the hash of its whole text, so that a node can be fetched before its parent is read.
class TokenTrie {
 public:
  struct Cursor {
    std::uint64_t hash = 1;
    std::uint32_t place = UINT32_MAX;  // At first the root, which is in no slot.
    std::uint32_t children = UINT32_MAX;
    TokenId id = UINT32_MAX;

    [[nodiscard]] bool at_token() const { return id != UINT32_MAX; }
  };

  TokenTrie(const Vocabulary& vocabulary, const WordRules& rules);

  // A step in three parts, for those who have other work to do in between. The first may err only
  // towards yes.
  static bool may_go_on(const Cursor& cursor, char32_t code) {
    return (cursor.children & child_bit(code)) != 0;
  }
  void prefetch(const Cursor& cursor, char32_t code) const {
    __builtin_prefetch(&nodes_[home_of(extended(cursor.hash, code))]);
  }
  // If no token goes on so, the result has no id and leads nowhere.
  [[nodiscard]] Cursor next(const Cursor& cursor, char32_t code) const {
    const std::uint64_t hash = extended(cursor.hash, code);
    const std::size_t place = place_of(hash, edge_of(cursor.place, code));
    const Node& node = nodes_[place];
    return {hash, static_cast<std::uint32_t>(place), node.children, node.id_plus_one - 1};
  }

  [[nodiscard]] Cursor after(std::string_view text) const;

 private:
  struct Node {
    std::uint64_t edge;      // Its parent's place and its character; zero in a free slot.
    TokenId id_plus_one;     // Zero if it is only the start of tokens.
    std::uint32_t children;  // A filter: see child_bit().
  };

  static std::uint32_t child_bit(char32_t code) { return 1U << code % 32; }
  static std::uint64_t extended(std::uint64_t hash, char32_t code) {
    return (std::rotl(hash, 29) ^ code) * 0x9E3779B97F4A7C15;
  }
  static std::uint64_t edge_of(std::uint32_t parent, char32_t code) {
    return std::uint64_t{parent} << 32 | (code + 1);
  }
  [[nodiscard]] std::size_t home_of(std::uint64_t hash) const {
    return (hash >> 32) * nodes_.size() >> 32;
  }
  // Where the node is, or would go.
  [[nodiscard]] std::size_t place_of(std::uint64_t hash, std::uint64_t edge) const {
    std::size_t place = home_of(hash);
    while (nodes_[place].edge != edge && nodes_[place].edge != 0) {
      if (++place == nodes_.size()) place = 0;
    }
    return place;
  }

  bool fill(const Vocabulary& vocabulary, const WordRules& rules, std::size_t slots);
  // Returns how many nodes that made.
  std::size_t insert(std::u32string_view token, TokenId id);

  HugeArray<Node> nodes_;
};

}  // namespace tokenmill
