#include "tokenizer/bpe/merge_table.h"

#include <bit>
#include <random>
#include <utility>

namespace tokenmill {
namespace {

constexpr std::uint64_t kFree = ~std::uint64_t{0};
constexpr int kMaxEvictions = 500;

}  // namespace

MergeTable::MergeTable(std::span<const Merge> merges) {
  if (merges.size() >= kNoRank) throw UnsupportedTokenizer("over four million merges");
  // Two choices of one slot can fill just under half of a table.
  const auto bits = static_cast<int>(std::bit_width((merges.size() * 9 / 4) + 1));
  std::mt19937_64 random(merges.size());
  for (int attempt = 0;; ++attempt) {
    multipliers_ = {random() | 1, random() | 1};
    if (fill(merges, bits + (attempt / 4))) break;
  }

  merged_.reserve(merges.size());
  for (const Merge& merge : merges) merged_.push_back(merge.merged);
}

bool MergeTable::fill(std::span<const Merge> merges, int bits) {
  slots_ = HugeArray<std::uint64_t>(std::size_t{1} << bits);
  shift_ = 64 - bits;
  std::fill_n(slots_.data(), slots_.size(), kFree);
  // Backwards, so that the last of two equal pairs is the one that stays.
  for (std::size_t at = merges.size(); at-- != 0;) {
    const Merge& merge = merges[at];
    if (rank(merge.left, merge.right) != kNoRank) continue;
    if (!insert(key_of(merge.left, merge.right) << kRankBits | at)) return false;
  }
  return true;
}

bool MergeTable::insert(std::uint64_t entry) {
  std::size_t at = place(entry >> kRankBits, 0);
  if (slots_[at] != kFree) at = place(entry >> kRankBits, 1);
  for (int evictions = 0; evictions < kMaxEvictions; ++evictions) {
    std::swap(entry, slots_[at]);
    if (entry == kFree) return true;
    at ^= place(entry >> kRankBits, 0) ^ place(entry >> kRankBits, 1);
  }
  return false;
}

}  // namespace tokenmill
