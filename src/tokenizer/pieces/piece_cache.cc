#include "tokenizer/pieces/piece_cache.h"

#include <algorithm>
#include <utility>

namespace tokenmill {
namespace {

constexpr std::size_t kFirstBuckets = 4096;
constexpr std::size_t kGrowth = 8;
// The ids and bytes of the longest piece, and what copy_spilled() reads beyond them.
constexpr std::size_t kLargestSpill = PieceCache::kMaxIds + PieceKey::kMaxLong;

}  // namespace

PieceCache::PieceCache(bool narrow, std::size_t max_bytes)
    : narrow_(narrow),
      max_buckets_(std::bit_floor(std::max<std::size_t>(2, max_bytes * 2 / 3 / sizeof(Bucket)))),
      max_spill_(std::max(kLargestSpill, max_bytes / 3 / sizeof(TokenId))),
      spill_(max_spill_) {
  resize(std::min(kFirstBuckets, max_buckets_));
}

void PieceCache::place(const Entry& entry) {
  auto& entries = buckets_[entry.key.hash() >> shift_].entries;
  if (entries[0].key.low != entry.key.low) entries[1] = entries[0];
  entries[0] = entry;
}

void PieceCache::resize(std::size_t buckets) {
  const HugeArray<Bucket> old = std::exchange(buckets_, HugeArray<Bucket>(buckets));
  shift_ = 64 - std::countr_zero(buckets);
  for (std::size_t i = 0; i < old.size(); ++i) {
    for (const int slot : {1, 0}) {
      if (old[i].entries[slot].key.high != 0) place(old[i].entries[slot]);
    }
  }
}

void PieceCache::forget_spilled() {
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    for (Entry& entry : buckets_[i].entries) {
      if (entry.count() == Entry::kSpilled) entry = {};
    }
  }
  spill_used_ = 0;
}

void PieceCache::insert(PieceKey key, std::string_view piece, std::span<const TokenId> ids) {
  if (piece.size() > PieceKey::kMaxLong || ids.size() > kMaxIds) return;
  if (++inserted_ > buckets_.size() && buckets_.size() < max_buckets_) {
    resize(std::min(buckets_.size() * kGrowth, max_buckets_));
  }
  const bool is_long = piece.size() > PieceKey::kMaxShort;
  const auto count = static_cast<std::uint32_t>(ids.size());
  const TokenId* const id = ids.data();
  if (is_long || count > (narrow_ ? 7U : 4U)) {
    if (max_spill_ - spill_used_ < kLargestSpill) forget_spilled();
    place({key, {static_cast<std::uint32_t>(spill_used_), count, 0, Entry::kSpilled << 24}});
    std::memcpy(&spill_[spill_used_], id, ids.size_bytes());
    spill_used_ += count;
    if (is_long) {
      std::memcpy(&spill_[spill_used_], piece.data(), piece.size());
      spill_used_ += (piece.size() + 3) / 4;
    }
  } else if (narrow_) {
    const auto two = [id](int i) { return (id[i] & 0xFFFF) | id[i + 1] << 16; };
    place({key, {two(0), two(2), two(4), (id[6] & 0xFFFF) | count << 24}});
  } else {
    place({key, {id[0], id[1], id[2], (id[3] & 0xFFFFFF) | count << 24}});
  }
}

}  // namespace tokenmill
