#pragma once

#include <span>
#include <string_view>

#include "base/buffer.h"
#include "tokenizer/words/token_trie.h"

namespace tokenmill {

// Viterbi's algorithm for many words at once, on one thread. A place is the start of a character or
// the end of a word. Walks down the trie set out from hundreds of places and take one step each in
// turn, so that none waits for memory and no branch depends on how far one gets.
//
// Rounding makes a tie depend on all of the word before it, so a word is never cut into parts.
class Lattice {
 public:
  // The last token on the best path to a place.
  struct Way {
    std::uint32_t from;
    TokenId id;
  };

  // Both must outlive it. The last of `scores` gives the id and score of an unknown character.
  Lattice(const TokenTrie& trie, std::span<const double> scores) : trie_(trie), scores_(scores) {}

  void clear() { places_.clear(); }
  // Returns the place of its end.
  std::uint32_t add(std::string_view word);
  void find_best_paths();

  [[nodiscard]] Way way_to(std::uint32_t place) const { return places_[place].way; }
  // In its word, in bytes.
  [[nodiscard]] std::uint32_t offset_of(std::uint32_t place) const { return places_[place].offset; }

 private:
  struct Place {
    double score;
    Way way;
    char32_t code;
    std::uint32_t offset;
  };
  struct Walk {
    TokenTrie::Cursor cursor;
    std::uint32_t from;
    std::uint32_t at;
  };
  struct Edge {
    Way way;
    std::uint32_t to;
  };

  void start_walks(std::uint32_t first, std::uint32_t last);
  void step_walks();
  Walk* keep_if_going_on(const Walk& walk, Walk* kept) const;
  void sort_edges(std::uint32_t first);
  void relax_edges();

  const TokenTrie& trie_;
  std::span<const double> scores_;
  Buffer<Place> places_;
  Buffer<Walk> walks_;
  Buffer<Edge> edges_;
  Buffer<Edge> sorted_;
};

}  // namespace tokenmill
