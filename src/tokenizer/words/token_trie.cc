#include "tokenizer/words/token_trie.h"

#include "base/utf8.h"

namespace tokenmill {

// A node is known by its place, so a table that turns out too small is filled anew.
TokenTrie::TokenTrie(const Vocabulary& vocabulary, const WordRules& rules) {
  std::size_t slots = (5 * vocabulary.token_count()) + 16;
  while (!fill(vocabulary, rules, slots)) {
    slots *= 2;
    if (slots > UINT32_MAX) throw UnsupportedTokenizer("gigabytes of tokens");
  }
}

// Low ids come first. They are the commonest tokens, and so get the places that need no probing.
bool TokenTrie::fill(const Vocabulary& vocabulary, const WordRules& rules, std::size_t slots) {
  nodes_ = HugeArray<Node>(slots);
  std::size_t room = slots * 5 / 8;
  std::string scratch;
  for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view token = rules.in_word(vocabulary.bytes(id), scratch);
    Cursor cursor;
    Node* node = nullptr;
    for (std::size_t at = 0; at < token.size();) {
      const utf8::Char c = utf8::decode(&token[at]);
      at += c.length;
      if (node != nullptr) node->children |= child_bit(c.code);
      const std::uint64_t edge = edge_of(cursor.place, c.code);
      cursor.hash = extended(cursor.hash, c.code);
      cursor.place = place_of(cursor.hash, edge);
      node = &nodes_[cursor.place];
      if (node->edge != 0) continue;
      if (--room == 0) return false;
      *node = {edge, kNoToken, 0};
    }
    if (node != nullptr) node->id = id;
  }
  return true;
}

TokenTrie::Cursor TokenTrie::after(std::string_view text) const {
  Cursor cursor;
  for (std::size_t at = 0; at < text.size(); at += utf8::length(text[at])) {
    if (!step(cursor, utf8::decode(&text[at]).code)) return {.children = 0};
  }
  return cursor;
}

}  // namespace tokenmill
