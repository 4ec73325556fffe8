#pragma once

#include <cstdint>

#include "base/lesser.h"
#include "gpu/bpe/lookups.h"

namespace tokenmill::gpu {

// Merges one piece in O(n log n), as TreeMerger does, in memory that it is lent.
class PieceMerger {
 public:
  // `tokens` are two ids or more, and `tree` has room for twice as many.
  TOKENMILL_ANYWHERE PieceMerger(const PairRanks& pairs, Span<std::uint32_t> tokens,
                                 Span<std::uint32_t> tree)
      : pairs_(pairs),
        tokens_(tokens),
        tree_(tree),
        size_(static_cast<std::uint32_t>(tokens.size())) {}

  // Leaves the ids at the start of `tokens`, and returns their number.
  TOKENMILL_ANYWHERE std::uint32_t merge() const {
    build();
    for (std::uint32_t best = tree_[1]; best != kNone; best = tree_[1]) {
      const std::uint32_t id = pairs_.merged[high_of(best)];
      const std::uint32_t at = low_of(best);
      const std::uint32_t right = at + low_of(tokens_[at]);
      const std::uint32_t after = right + low_of(tokens_[right]);
      tokens_[at] = tokens_[after - 1] = packed(id, after - at);
      set(right, kNone);
      set(at, after < size_ ? entry(at, id, high_of(tokens_[after])) : kNone);
      if (at == 0) continue;
      const std::uint32_t left = at - low_of(tokens_[at - 1]);
      set(left, entry(left, high_of(tokens_[left]), id));
    }
    std::uint32_t count = 0;
    for (std::uint32_t at = 0; at < size_;) {
      const std::uint32_t token = tokens_[at];
      tokens_[count++] = high_of(token);
      at += low_of(token);
    }
    return count;
  }

 private:
  // The rank above the place, so that the least is the leftmost of the earliest.
  TOKENMILL_ANYWHERE std::uint32_t entry(std::uint32_t at, std::uint32_t left,
                                         std::uint32_t right) const {
    const std::uint32_t rank = pairs_.rank(left, right);
    return rank == kNone ? kNone : packed(rank, at);
  }

  TOKENMILL_ANYWHERE void build() const {
    for (std::uint32_t at = 0; at < size_; ++at) {
      tree_[size_ + at] = at + 1 < size_ ? entry(at, tokens_[at], tokens_[at + 1]) : kNone;
      tokens_[at] = packed(tokens_[at], 1);
    }
    for (std::uint32_t node = size_ - 1; node != 0; --node) {
      tree_[node] = lesser(tree_[2 * node], tree_[(2 * node) + 1]);
    }
  }

  TOKENMILL_ANYWHERE void set(std::uint32_t at, std::uint32_t value) const {
    for (std::uint32_t node = size_ + at; tree_[node] != value; node /= 2) {
      tree_[node] = value;
      if (node == 1) return;
      value = lesser(value, tree_[node ^ 1]);
    }
  }

  PairRanks pairs_;
  // A token's id and length stand at its first and last places, and lead to both neighbours.
  Span<std::uint32_t> tokens_;
  // Node 1 is the least of all, and node size_ + i is the entry for place i.
  Span<std::uint32_t> tree_;
  std::uint32_t size_;
};

// The threads take turns at the queue, whose length the host doesn't know.
struct MergePieces {
  Span<const char> text;
  Span<const std::uint32_t> byte_ids;  // kNone for a byte that the vocabulary lacks.
  PairRanks pairs;
  Span<const std::uint32_t> queue;
  Span<const std::uint32_t> queued;
  Span<std::uint32_t> ids;
  Span<std::uint32_t> trees;  // Two for each byte.
  std::uint64_t threads;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    for (std::uint64_t i = thread; i < queued[0]; i += threads)
      merge(high_of(queue[i]), low_of(queue[i]));
  }

  TOKENMILL_ANYWHERE void merge(std::uint32_t begin, std::uint32_t size) const {
    std::uint32_t symbols = 0;
    for (std::uint32_t at = begin; at < begin + size; ++at) {
      const std::uint32_t id = byte_ids[static_cast<std::uint8_t>(text[at])];
      if (id != kNone) ids[begin + symbols++] = id;
    }
    if (symbols < 2) return;
    const PieceMerger merger(pairs, ids.part(begin, symbols), trees.part(2 * begin, 2 * symbols));
    for (std::uint32_t i = merger.merge(); i < symbols; ++i) ids[begin + i] = kNone;
  }
};

}  // namespace tokenmill::gpu
