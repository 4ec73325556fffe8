#include "tokenizer/pieces/piece_cache.h"

#include <algorithm>

namespace tokenmill {
namespace {

constexpr std::size_t kFirstBuckets = 32768;  // One huge page.
// In ids: those of the longest piece, its bytes, and what is read beyond them.
constexpr std::size_t kLargestSpill = 512;

}  // namespace

template <typename Id>
PieceCache<Id>::PieceCache(std::size_t max_bytes)
    : buckets_(std::bit_floor(std::max<std::size_t>(2, max_bytes * 2 / 3 / sizeof(Bucket)))),
      shift_(64 - std::countr_zero(std::min(kFirstBuckets, buckets_.size()))),
      spill_(std::max(kLargestSpill, max_bytes / 3 / sizeof(Id))) {}

template <typename Id>
void PieceCache<Id>::place(const Entry& entry) {
  auto& entries = buckets_[entry.key.hash() >> shift_].entries;
  if (entries[0].key.low != entry.key.low) entries[1] = entries[0];
  entries[0] = entry;
}

// Bucket i goes to 2i and 2i + 1, so from the end none is overwritten before it has moved.
template <typename Id>
void PieceCache<Id>::grow() {
  std::size_t from = bucket_count();
  --shift_;
  while (from-- != 0) {
    const Bucket old = buckets_[from];
    buckets_[2 * from] = buckets_[(2 * from) + 1] = {};
    const std::size_t first = old.entries[0].key.hash() >> shift_ & 1;
    const std::size_t second = old.entries[1].key.hash() >> shift_ & 1;
    buckets_[(2 * from) + second].entries[first == second ? 1 : 0] = old.entries[1];
    buckets_[(2 * from) + first].entries[0] = old.entries[0];
  }
}

template <typename Id>
void PieceCache<Id>::forget_spilled() {
  for (std::size_t i = 0; i < bucket_count(); ++i) {
    for (Entry& entry : buckets_[i].entries) {
      if (entry.key.has(PieceKey::kSpilled)) entry = {};
    }
  }
  spill_used_ = 0;
}

template <typename Id>
void PieceCache<Id>::insert(const PieceKey& key, std::string_view piece,
                            std::span<const TokenId> ids) {
  if (piece.size() > PieceKey::kMaxLong || ids.size() > kMaxIds) return;
  if (++inserted_ > bucket_count() * 3 / 2 && bucket_count() < buckets_.size()) grow();
  Entry entry{key, {}};
  if (key.has(PieceKey::kLong) || ids.size() > (sizeof(Id) == 2 ? 7 : 4)) {
    if (spill_.size() - spill_used_ < kLargestSpill) forget_spilled();
    entry = {key.with(PieceKey::kSpilled),
             std::bit_cast<decltype(entry.value)>(Spill{spill_used_, ids.size()})};
    for (const TokenId id : ids) spill_[spill_used_++] = static_cast<Id>(id);
    if (key.has(PieceKey::kLong)) {
      std::memcpy(&spill_[spill_used_], piece.data(), piece.size());
      spill_used_ += (piece.size() + sizeof(Id) - 1) / sizeof(Id);
    }
  } else {
    std::array<Id, kStep> inline_ids{};
    std::copy_n(ids.data(), kStep, inline_ids.begin());
    entry.value = std::bit_cast<decltype(entry.value)>(inline_ids);
    entry.value.back() = static_cast<std::uint8_t>(ids.size());
  }
  place(entry);
}

template class PieceCache<std::uint16_t>;
template class PieceCache<TokenId>;

}  // namespace tokenmill
