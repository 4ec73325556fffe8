#include "tokenizer/bpe/tree_merger.h"

#include <algorithm>

namespace tokenmill {

Rank TreeMerger::lowest_of_group(std::size_t first) const {
  Rank lowest = ranks_[first];
  for (std::size_t i = 1; i < kFanOut; ++i) lowest = std::min(lowest, ranks_[first + i]);
  return lowest;
}

void TreeMerger::build(const TokenId* ids, std::size_t size) {
  ranks_.clear();
  level_starts_.assign(1, 0);
  for (std::size_t at = 0; at + 1 < size; ++at) ranks_.push_back(table_.rank(ids[at], ids[at + 1]));
  ranks_.push_back(kNoRank);
  while (ranks_.size() - level_starts_.back() > 1) {
    while (ranks_.size() % kFanOut != 0) ranks_.push_back(kNoRank);
    const std::size_t below = level_starts_.back();
    level_starts_.push_back(ranks_.size());
    for (std::size_t first = below; first < level_starts_.back(); first += kFanOut) {
      ranks_.push_back(lowest_of_group(first));
    }
  }
}

std::size_t TreeMerger::leftmost_lowest() const {
  const Rank lowest = ranks_[ranks_.size() - 1];
  std::size_t position = 0;
  for (std::size_t level = level_starts_.size() - 1; level-- != 0;) {
    position *= kFanOut;
    while (ranks_[level_starts_[level] + position] != lowest) ++position;
  }
  return position;
}

void TreeMerger::set_rank(std::size_t position, Rank rank) {
  for (const std::size_t start : level_starts_) {
    if (ranks_[start + position] == rank) return;
    ranks_[start + position] = rank;
    if (start == level_starts_.back()) return;
    position /= kFanOut;
    rank = lowest_of_group(start + (position * kFanOut));
  }
}

std::uint32_t TreeMerger::merge(TokenId* ids, std::uint32_t size) {
  build(ids, size);
  // A token's id and length stand at its first and last positions, and lead to both neighbours.
  lengths_.resize(size);
  std::ranges::fill(lengths_, 1);
  while (ranks_[ranks_.size() - 1] != kNoRank) {
    const std::size_t at = leftmost_lowest();
    const TokenId merged = table_.merged(ranks_[at]);
    const std::size_t right = at + lengths_[at];
    const std::size_t after = right + lengths_[right];
    set_rank(right, kNoRank);
    ids[at] = ids[after - 1] = merged;
    lengths_[at] = lengths_[after - 1] = after - at;
    set_rank(at, after < size ? table_.rank(merged, ids[after]) : kNoRank);
    if (at != 0) set_rank(at - lengths_[at - 1], table_.rank(ids[at - 1], merged));
  }

  std::uint32_t count = 0;
  for (std::size_t at = 0; at < size; at += lengths_[at]) ids[count++] = ids[at];
  return count;
}

}  // namespace tokenmill
