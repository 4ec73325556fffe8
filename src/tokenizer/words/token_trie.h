#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/huge_array.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// The tokens as words hold them, in a trie of characters. Its nodes lie in one hash table, each
// placed by the hash of its whole text. So where a walk goes next doesn't depend on what it has
// just read, and its cache misses overlap.
class TokenTrie {
 public:
  struct Node {
    std::uint64_t edge;      // Its parent's place and its character; zero in a free slot.
    TokenId id;              // kNoToken if it is only the start of tokens.
    std::uint32_t children;  // A filter: see child_bit().
  };

  struct Cursor {
    std::uint64_t hash = 1;
    std::uint32_t place = UINT32_MAX;  // At first the root, which is in no slot.
    std::uint32_t children = UINT32_MAX;
    TokenId id = kNoToken;
  };

  TokenTrie(const Vocabulary& vocabulary, const WordRules& rules);

  // False if no token goes on so. The cursor is then of no more use.
  bool step(Cursor& cursor, char32_t code) const {
    if ((cursor.children & child_bit(code)) == 0) return false;
    const std::uint64_t hash = extended(cursor.hash, code);
    const std::size_t place = place_of(hash, edge_of(cursor.place, code));
    const Node& node = nodes_[place];
    cursor = {hash, static_cast<std::uint32_t>(place), node.children, node.id};
    return node.edge != 0;
  }

  // A cursor that leads nowhere, and has no id, if no token starts so.
  [[nodiscard]] Cursor after(std::string_view text) const;

 private:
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

  HugeArray<Node> nodes_;
};

}  // namespace tokenmill
