#include "tokenizer/words/lattice.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "base/utf8.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
constexpr char32_t kEndOfWord = utf8::kCodePoints;
// Few enough that the nodes they ask for stay in the CPU's cache.
constexpr std::uint32_t kWalks = 256;

}  // namespace

std::uint32_t Lattice::add(std::string_view word) {
  if (places_.size() + word.size() >= UINT32_MAX - kWalks) throw Error("a word of 4 GiB");
  Place* const first = places_.room_for(word.size() + 1);
  Place* place = first;
  for (std::uint32_t at = 0; at < word.size();) {
    const utf8::Char c = utf8::decode(&word[at]);
    *place++ = {kUnreached, {}, c.code, at};
    at += c.length;
  }
  *place++ = {kUnreached, {}, kEndOfWord, static_cast<std::uint32_t>(word.size())};
  first->score = 0;
  places_.set_end(place);
  return places_.size() - 1;
}

void Lattice::find_best_paths() {
  for (std::uint32_t first = 0; first < places_.size(); first += kWalks) {
    start_walks(first, std::min<std::size_t>(first + kWalks, places_.size()));
    while (!walks_.empty()) step_walks();
    sort_edges(first);
    relax_edges();
  }
}

inline Lattice::Walk* Lattice::keep_if_going_on(const Walk& walk, Walk* kept) const {
  const char32_t code = places_[walk.at].code;
  *kept = walk;
  return kept +
         (static_cast<int>(walk.cursor.may_go_on(code)) & static_cast<int>(code != kEndOfWord));
}

// Every character makes an edge, if only as an unknown one.
void Lattice::start_walks(std::uint32_t first, std::uint32_t last) {
  const auto unknown = static_cast<TokenId>(scores_.size() - 1);
  edges_.clear();
  Edge* edge = edges_.room_for(kWalks);
  Walk* kept = walks_.room_for(kWalks);
  for (std::uint32_t from = first; from < last; ++from) {
    if (places_[from].code == kEndOfWord) continue;
    const TokenTrie::Cursor cursor = trie_.first(places_[from].code);
    *edge++ = {{from, std::min(cursor.id, unknown)}, from + 1};
    kept = keep_if_going_on({cursor, from, from + 1}, kept);
  }
  edges_.set_end(edge);
  walks_.set_end(kept);
}

void Lattice::step_walks() {
  for (const Walk& walk : walks_) trie_.prefetch_next(walk.cursor, places_[walk.at].code);
  Edge* edge = edges_.room_for(walks_.size());
  Walk* kept = walks_.data();
  for (const Walk& walk : walks_) {
    const TokenTrie::Cursor cursor = trie_.next(walk.cursor, places_[walk.at].code);
    *edge = {{walk.from, cursor.id}, walk.at + 1};
    edge += cursor.at_token() ? 1 : 0;
    kept = keep_if_going_on({cursor, walk.from, walk.at + 1}, kept);
  }
  edges_.set_end(edge);
  walks_.set_end(kept);
}

// By where they start.
void Lattice::sort_edges(std::uint32_t first) {
  std::array<std::size_t, kWalks + 1> ahead{};
  for (const Edge& edge : edges_) {
    __builtin_prefetch(&scores_[edge.way.id]);
    ++ahead[edge.way.from - first + 1];
  }
  std::partial_sum(ahead.begin(), ahead.end(), ahead.begin());
  sorted_.resize(edges_.size());
  for (const Edge& edge : edges_) sorted_[ahead[edge.way.from - first]++] = edge;
}

// Of equal paths, the one whose last token starts first stays.
void Lattice::relax_edges() {
  Place* const places = places_.data();
  for (const Edge& edge : sorted_) {
    const double score = places[edge.way.from].score + scores_[edge.way.id];
    Place& to = places[edge.to];
    // A compiler would make a branch of this choice, and it can't be predicted.
    const std::uint64_t better = score > to.score ? UINT64_MAX : 0;
    to.way = std::bit_cast<Way>((std::bit_cast<std::uint64_t>(edge.way) & better) |
                                (std::bit_cast<std::uint64_t>(to.way) & ~better));
    to.score = std::max(to.score, score);
  }
}

}  // namespace tokenmill
