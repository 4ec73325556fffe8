#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/huge_array.h"
#include "tokenizer/bpe/bpe_spec.h"

namespace tokenmill {

using Rank = std::uint32_t;
inline constexpr Rank kNoRank = (1U << 22) - 1;

// Which pairs of tokens merge, how early, and into what.
class MergeTable {
 public:
  explicit MergeTable(std::span<const Merge> merges);

  // kNoRank if they don't merge, as when either is kNoToken. A cuckoo table, because its look-up
  // has no branch to mispredict.
  [[nodiscard]] Rank rank(TokenId left, TokenId right) const {
    const std::uint64_t key = key_of(left, right);
    const std::uint64_t first = slots_[place(key, 0)] ^ (key << kRankBits);
    const std::uint64_t second = slots_[place(key, 1)] ^ (key << kRankBits);
    return static_cast<Rank>(std::min({first, second, std::uint64_t{kNoRank}}));
  }
  [[nodiscard]] const TokenId& merged(Rank rank) const { return merged_[rank]; }

 private:
  static constexpr int kRankBits = 22;

  static std::uint64_t key_of(TokenId left, TokenId right) {
    return std::uint64_t{left} << 21 | right;
  }
  [[nodiscard]] std::size_t place(std::uint64_t key, int choice) const {
    return key * multipliers_[choice] >> shift_;
  }
  bool insert(std::uint64_t entry);
  bool fill(std::span<const Merge> merges, int bits);

  HugeArray<std::uint64_t> slots_;  // The key above the rank; all ones when free.
  std::array<std::uint64_t, 2> multipliers_{};
  int shift_ = 0;
  std::vector<TokenId> merged_;
};

}  // namespace tokenmill
