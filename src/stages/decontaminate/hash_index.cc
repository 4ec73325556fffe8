#include "stages/decontaminate/hash_index.h"

#include <bit>
#include <numeric>

namespace tokenmill {

void HashIndex::add(std::uint64_t hash, std::uint64_t value) {
  // Evaluation sets often repeat a long passage for each question about it.
  constexpr std::size_t kFewestToCompact = std::size_t{1} << 16;
  entries_.push_back({.hash = hash, .value = value});
  if (entries_.size() >= std::max(kFewestToCompact, 2 * compacted_)) compact();
}

void HashIndex::compact() {
  const auto added = entries_.begin() + static_cast<std::ptrdiff_t>(compacted_);
  std::sort(added, entries_.end());
  std::ranges::inplace_merge(entries_, added);
  // NOLINTNEXTLINE(modernize-use-ranges): clang 14, which builds the fuzzers, has no subrange.
  entries_.erase(std::unique(entries_.begin(), entries_.end()), entries_.end());
  compacted_ = entries_.size();
}

void HashIndex::finish() {
  constexpr std::size_t kMostInABucket = 4;  // On average.
  compact();
  entries_.shrink_to_fit();
  const std::size_t buckets = std::bit_ceil((entries_.size() / kMostInABucket) + 2);
  shift_ = 64 - std::countr_zero(buckets);
  filter_.resize(buckets);
  starts_.resize(buckets + 1);
  for (const Entry& entry : entries_) {
    filter_[entry.hash >> shift_] |= filter_bits(entry.hash);
    ++starts_[(entry.hash >> shift_) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

std::span<const HashIndex::Entry> HashIndex::search(std::uint64_t hash) const {
  const Entry* const bucket_end = entries_.data() + starts_[(hash >> shift_) + 1];
  const Entry* first = entries_.data() + starts_[hash >> shift_];
  while (first != bucket_end && first->hash != hash) ++first;
  const Entry* last = first;
  while (last != bucket_end && last->hash == hash) ++last;
  return {first, last};
}

}  // namespace tokenmill
