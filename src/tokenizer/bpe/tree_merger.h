#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/bpe/merge_table.h"

namespace tokenmill {

// Merges one piece of any length in O(n log n), with five bytes of scratch space for each byte.
class TreeMerger {
 public:
  TreeMerger(const Vocabulary& vocabulary, const MergeTable& table)
      : vocabulary_(vocabulary), table_(table) {}

  // Writes the ids to `out`, which has room for one a byte, and returns their number. Bytes that
  // the vocabulary lacks are left out, as `tokenizers` does.
  std::uint32_t merge(std::string_view bytes, TokenId* out);

 private:
  static constexpr std::size_t kFanOut = 8;

  void build(const TokenId* ids, std::size_t size);
  [[nodiscard]] Rank lowest_of_group(std::size_t first) const;
  [[nodiscard]] std::size_t leftmost_lowest() const;
  void set_rank(std::size_t position, Rank rank);

  const Vocabulary& vocabulary_;
  const MergeTable& table_;
  // A tournament. Level 0 has the rank of the merge at each position; each level above has the
  // lowest of each group below; the last entry is the root.
  Buffer<Rank> ranks_;
  std::vector<std::size_t> level_starts_;
};

}  // namespace tokenmill
