#include "tokenizer/bpe/merge_table.h"

#include <numeric>
#include <random>

namespace tokenmill {
namespace {

constexpr std::size_t kPairsPerWord = 3;
constexpr std::size_t kMostPerWord = 32;
constexpr int kMostAttempts = 16;

}  // namespace

MergeTable::MergeTable(std::span<const Merge> merges) {
  if (merges.size() >= kNoRank) throw UnsupportedTokenizer("over four million merges");
  merged_.reserve(merges.size() + 1);
  for (const Merge& merge : merges) merged_.push_back(merge.merged);
  merged_.push_back(kNoToken);  // So that rank zero can always be prefetched.

  std::mt19937_64 random(merges.size());
  index_.word_count_ = (merges.size() / kPairsPerWord) + 1;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    index_.multiplier_ = random() | 1;
    index_.slot_count_ = (merges.size() * (4 + attempt) / 2) + 64;
    if (fill(merges)) return;
  }
  throw UnsupportedTokenizer("merges that no table can be made for");
}

std::vector<Merge> MergeTable::in_order() const {
  std::vector<Merge> merges(merged_.size(), {kNoToken, kNoToken, kNoToken});
  for (const std::uint64_t slot : std::span(slots_.data(), slots_.size())) {
    const Rank rank = slot & kNoRank;
    if (rank == kNoRank) continue;
    const std::uint64_t key = slot >> kRankBits;
    merges[rank] = {static_cast<TokenId>(key >> 21), static_cast<TokenId>(key & kNoToken),
                    merged_[rank]};
  }
  std::erase_if(merges, [](const Merge& merge) { return merge.left == kNoToken; });
  return merges;
}

bool MergeTable::fill(std::span<const Merge> merges) {
  words_ = HugeArray<std::uint32_t>(index_.word_count_);
  slots_ = HugeArray<std::uint64_t>(index_.slot_count_);
  index_.words_ = words_.data();
  index_.slots_ = slots_.data();
  std::fill_n(slots_.data(), slots_.size(), kNoRank);

  // A counting sort by word, which leaves the last listed first.
  const auto word_of = [this](const Merge& merge) {
    return index_.word_of(index_.hash_of(key_of(merge.left, merge.right)));
  };
  std::vector<std::uint32_t> starts(words_.size() + 1);
  for (const Merge& merge : merges) ++starts[word_of(merge)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  HugeArray<std::uint64_t> sorted(merges.size());
  for (std::size_t rank = 0; rank < merges.size(); ++rank) {
    const Merge& merge = merges[rank];
    sorted[--starts[word_of(merge)]] = key_of(merge.left, merge.right) << kRankBits | rank;
  }

  // Words with many pairs choose first, while most slots are free.
  std::vector<bool> taken(slots_.size());
  for (const auto& [least, most] : {std::pair{7U, ~0U}, {5U, 6U}, {3U, 4U}, {1U, 2U}}) {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      const std::uint32_t count = starts[word + 1] - starts[word];
      if (count < least || count > most) continue;
      if (!place({&sorted[starts[word]], count}, taken, words_[word])) return false;
    }
  }
  return true;
}

bool MergeTable::place(std::span<const std::uint64_t> entries, std::vector<bool>& taken,
                       std::uint32_t& word) {
  struct Pair {
    std::uint64_t entry;
    std::uint64_t hash;
    std::size_t slot;
  };
  std::array<Pair, kMostPerWord> room;  // NOLINT(cppcoreguidelines-pro-type-member-init): speed.
  std::span<Pair> pairs(room.data(), 0);
  for (const std::uint64_t entry : entries) {
    // Of two equal pairs, the one listed last stays.
    const std::uint64_t hash = index_.hash_of(entry >> kRankBits);
    if (std::ranges::count(pairs, hash, &Pair::hash) != 0) continue;
    if (pairs.size() == room.size()) return false;
    pairs = {room.data(), pairs.size() + 1};
    pairs.back() = {entry, hash, 0};
    word |= filter_bits(hash);
  }
  for (std::uint32_t choice = 0; choice <= kChoices; ++choice) {
    bool clash = false;
    for (Pair& pair : pairs) {
      pair.slot = index_.slot_of(pair.hash, choice);
      clash |= taken[pair.slot];
    }
    if (clash) continue;
    for (const Pair& pair : pairs) {
      clash |= taken[pair.slot];
      taken[pair.slot] = true;
    }
    for (const Pair& pair : pairs) {
      if (clash) {
        taken[pair.slot] = false;
      } else {
        slots_[pair.slot] = pair.entry;
      }
    }
    if (clash) continue;
    word |= choice;
    return true;
  }
  return false;
}

}  // namespace tokenmill
