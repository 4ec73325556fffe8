#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/bpe/merge_table.h"

namespace tokenmill {

// Merges one piece of any length in O(n log n), with nine bytes of scratch space for each token.
class TreeMerger {
 public:
  explicit TreeMerger(const MergeTable& table) : table_(table) {}

  // In place. Returns how many tokens are left.
  std::uint32_t merge(TokenId* ids, std::uint32_t size);

 private:
  static constexpr std::size_t kFanOut = 8;

  void build(const TokenId* ids, std::size_t size);
  [[nodiscard]] Rank lowest_of_group(std::size_t first) const;
  [[nodiscard]] std::size_t leftmost_lowest() const;
  void set_rank(std::size_t position, Rank rank);

  const MergeTable& table_;
  // A tournament. Level 0 has the rank of the merge at each position; each level above has the
  // lowest of each group below; the last entry is the root.
  Buffer<Rank> ranks_;
  Buffer<std::uint32_t> lengths_;
  std::vector<std::size_t> level_starts_;
};

}  // namespace tokenmill
