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
    find_edges(first, std::min<std::size_t>(first + kWalks, places_.size()));
    sort_edges(first);
    relax_edges();
  }
}

void Lattice::find_edges(std::uint32_t first, std::uint32_t last) {
  edges_.clear();
  walks_.clear();
  Walk* walk = walks_.room_for(kWalks);
  for (std::uint32_t from = first; from < last; ++from) {
    const char32_t code = places_[from].code;
    trie_.prefetch({}, code);
    *walk = {{}, from, from};
    walk += code != kEndOfWord ? 1 : 0;
  }
  walks_.set_end(walk);
  step_all<true>();
  while (!walks_.empty()) step_all<false>();
}

// Every first step makes an edge, if only for an unknown character.
template <bool kFirst>
void Lattice::step_all() {
  const Place* const places = places_.data();
  const auto unknown = static_cast<TokenId>(scores_.size() - 1);
  Edge* edge = edges_.room_for(walks_.size());
  Walk* kept = walks_.data();
  for (const Walk& walk : walks_) {
    const TokenTrie::Cursor cursor = trie_.next(walk.cursor, places[walk.at].code);
    const std::uint32_t from = walk.from;
    const std::uint32_t to = walk.at + 1;
    const TokenId id = std::min(cursor.id, unknown);
    __builtin_prefetch(&scores_[id]);
    *edge = {{from, id}, to};
    edge += kFirst || cursor.at_token() ? 1 : 0;
    const char32_t code = places[to].code;
    *kept = {cursor, from, to};
    kept += static_cast<int>(TokenTrie::may_go_on(cursor, code)) & static_cast<int>(code != kEndOfWord);
  }
  edges_.set_end(edge);
  walks_.set_end(kept);
  for (const Walk& walk : walks_) trie_.prefetch(walk.cursor, places[walk.at].code);
}

// By where they start.
void Lattice::sort_edges(std::uint32_t first) {
  std::array<std::size_t, kWalks + 1> ahead{};
  for (const Edge& edge : edges_) ++ahead[edge.way.from - first + 1];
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
