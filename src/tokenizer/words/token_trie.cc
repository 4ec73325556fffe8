#include "tokenizer/words/token_trie.h"

#include <array>

#include "base/utf8.h"

namespace tokenmill {

// A node is known by its place, so a table that turns out too small is filled anew.
TokenTrie::TokenTrie(const Vocabulary& vocabulary, const WordRules& rules) {
  std::size_t slots = (5 * vocabulary.token_count()) + 16;
  while (!fill(vocabulary, rules, slots)) {
    slots *= 2;
    if (slots > INT32_MAX) throw UnsupportedTokenizer("gigabytes of tokens");
  }
}

// Low ids come first. They are the commonest tokens, and so get the places that need no probing.
bool TokenTrie::fill(const Vocabulary& vocabulary, const WordRules& rules, std::size_t slots) {
  first_level_ = HugeArray<Contents>(utf8::kCodePoints);
  slots_ = HugeArray<Slot>(slots);
  std::size_t room = slots * 3 / 4;
  std::string scratch;
  // Each token's nodes are fetched while the few before it are inserted.
  std::array<std::u32string, 8> waiting;
  for (TokenId id = 0; id < vocabulary.id_limit() + waiting.size(); ++id) {
    std::u32string& codes = waiting[id % waiting.size()];
    if (codes.size() > room) return false;
    if (!codes.empty()) room -= insert(codes, id - waiting.size());
    codes.clear();
    const std::string_view token = rules.in_word(vocabulary.bytes(id), scratch);
    Cursor cursor{.hash = 1};
    for (std::size_t at = 0; at < token.size(); at += utf8::length(token[at])) {
      codes += utf8::decode(&token[at]).code;
      prefetch_next(cursor, codes.back());
      cursor.hash = extended(cursor.hash, codes.back());
    }
  }
  return true;
}

std::size_t TokenTrie::insert(std::u32string_view token, TokenId id) {
  std::size_t taken = 0;
  Cursor cursor = first(token[0]);
  Contents* node = &first_level_[token[0]];
  for (const char32_t code : token.substr(1)) {
    node->children |= child_bit(code);
    const std::uint64_t edge = edge_of(cursor.place, code);
    cursor.hash = extended(cursor.hash, code);
    for (cursor.place = home_of(cursor.hash);; cursor.place = following(cursor.place)) {
      std::uint64_t& there = slots_[cursor.place].edge;
      if (there == 0) {
        there = edge;
        ++taken;
      }
      if ((there & ~kPassed) == edge) break;
      there |= kPassed;
    }
    node = &slots_[cursor.place].node;
  }
  node->id_plus_one = id + 1;
  return taken;
}

TokenTrie::Cursor TokenTrie::after(std::string_view text) const {
  Cursor cursor = first(utf8::decode(text.data()).code);
  for (std::size_t at = utf8::length(text[0]); at < text.size(); at += utf8::length(text[at])) {
    const char32_t code = utf8::decode(&text[at]).code;
    if (!cursor.may_go_on(code)) return {};
    cursor = next(cursor, code);
  }
  return cursor;
}

}  // namespace tokenmill
