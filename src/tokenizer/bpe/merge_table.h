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
//
// Merging is bound by cache misses, and most pairs that it asks about don't merge. So a pair is
// first put to a word that it shares with about three listed ones, in an array that stays in the
// CPU's cache. That word is a Bloom filter, and also picks a hash that gives each of them its own
// slot.
class MergeTable {
 public:
  // A look-up that has yet to read its slot.
  struct Probe {
    std::uint64_t key;
    const std::uint64_t* slot;

    [[nodiscard]] Rank rank() const {
      return static_cast<Rank>(std::min(*slot ^ (key << kRankBits), std::uint64_t{kNoRank}));
    }
  };

  // Copies of this in a hot loop stay in registers.
  class Index {
   public:
    // False if they surely don't merge. The probe is good either way. Neither takes a branch.
    bool probe(TokenId left, TokenId right, Probe& out) const {
      const std::uint64_t key = key_of(left, right);
      const std::uint64_t hash = hash_of(key);
      const std::uint32_t word = words_[word_of(hash)];
      const bool may_merge = (filter_bits(hash) & ~word) == 0;
      out = {key, slots_ + (slot_of(hash, word & kChoices) & (0 - std::uint64_t{may_merge}))};
      return may_merge;
    }

   private:
    friend MergeTable;

    [[nodiscard]] std::uint64_t hash_of(std::uint64_t key) const { return key * multiplier_; }
    [[nodiscard]] std::size_t word_of(std::uint64_t hash) const {
      return (hash >> 32) * word_count_ >> 32;
    }
    [[nodiscard]] std::size_t slot_of(std::uint64_t hash, std::uint64_t choice) const {
      return ((hash ^ choice << 16) * 0x9E3779B97F4A7C15 >> 32) * slot_count_ >> 32;
    }

    const std::uint32_t* words_ = nullptr;
    const std::uint64_t* slots_ = nullptr;
    std::uint64_t multiplier_ = 0;
    std::uint64_t word_count_ = 0;
    std::uint64_t slot_count_ = 0;
  };

  explicit MergeTable(std::span<const Merge> merges);

  [[nodiscard]] Index index() const { return index_; }
  // kNoRank if they don't merge, as when either is kNoToken.
  [[nodiscard]] Rank rank(TokenId left, TokenId right) const {
    Probe probe{};
    index_.probe(left, right, probe);
    return probe.rank();
  }
  [[nodiscard]] const TokenId& merged(Rank rank) const { return merged_[rank]; }
  // Each pair once, the earliest first.
  [[nodiscard]] std::vector<Merge> in_order() const;

 private:
  static constexpr int kRankBits = 22;
  static constexpr std::uint32_t kChoices = 0xFF;

  static std::uint64_t key_of(TokenId left, TokenId right) {
    return std::uint64_t{left} << 21 | right;
  }
  // Three of the 24 bits above the choice.
  static std::uint32_t filter_bits(std::uint64_t hash) {
    static constexpr auto kBits = [] {
      std::array<std::uint32_t, 512> bits{};
      for (std::uint32_t i = 0; i < bits.size(); ++i) {
        bits[i] = 0x100U << (i & 7) | 0x10000U << (i >> 3 & 7) | 0x1000000U << (i >> 6);
      }
      return bits;
    }();
    return kBits[hash >> 29 & 511];
  }
  bool fill(std::span<const Merge> merges);
  bool place(std::span<const std::uint64_t> entries, std::vector<bool>& taken, std::uint32_t& word);

  Index index_;
  HugeArray<std::uint32_t> words_;
  HugeArray<std::uint64_t> slots_;  // The key above the rank. A free one has kNoRank.
  std::vector<TokenId> merged_;
};

}  // namespace tokenmill
