#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/huge_array.h"
#include "tokenizer/pieces/piece_key.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

// Remembers the ids of recent pieces, for one thread. It starts small, so that a short job touches
// little memory, and doubles in place up to a limit. New pieces push out old ones.
// `Id` is uint16_t if every id fits, and else TokenId.
template <typename Id>
class PieceCache {
 public:
  static constexpr std::size_t kMaxIds = 255;
  // Ids are moved this many at a time, so there must be room for that many more.
  static constexpr std::size_t kStep = 16 / sizeof(Id);

  // The value is seven 16-bit ids or four 24-bit ones, with their number in the last byte. More
  // ids, and a long piece's bytes, spill into a side array: the value then has where and how many.
  struct alignas(32) Entry {
    PieceKey key;
    std::array<std::uint8_t, 16> value;
  };
  // One cache line. The newer entry is first.
  struct alignas(64) Bucket {
    std::array<Entry, 2> entries;
  };

  // Copies of this in a hot loop stay in registers. Good until the next insert().
  struct Index {
    const Bucket* buckets;
    int shift;

    [[nodiscard]] const Bucket* bucket_of(PieceKey key) const {
      return buckets + (key.hash() >> shift);
    }
  };

  explicit PieceCache(std::size_t max_bytes);

  [[nodiscard]] Index index() const { return {buckets_.data(), shift_}; }

  // The only entry that can hold `key`. Choosing an address takes no branch.
  static const Entry& candidate(const Bucket& bucket, PieceKey key) {
    return bucket.entries[bucket.entries[0].key.low != key.low ? 1 : 0];
  }

  // Both write an entry's ids, and return their end.
  static TokenId* copy_inline(const Entry& entry, TokenId* out) {
    copy_step(entry.value.data(), out);
    return out + entry.value.back();
  }
  // Null if it is another piece with the same hash.
  TokenId* copy_spilled(const Entry& entry, std::string_view piece, TokenId* out) const {
    const auto spill = std::bit_cast<Spill>(entry.value);
    const Id* const ids = spill_.data() + spill.first;
    if (entry.key.has(PieceKey::kLong) &&
        std::memcmp(ids + spill.count, piece.data(), piece.size()) != 0) {
      return nullptr;
    }
    for (std::size_t i = 0; i < spill.count; i += kStep) copy_step(ids + i, out + i);
    return out + spill.count;
  }

  // Reads up to eight ids, however many there are. It passes over a piece that is too long, or has
  // too many.
  void insert(const PieceKey& key, std::string_view piece, std::span<const TokenId> ids);

 private:
  struct Spill {
    std::uint64_t first;
    std::uint64_t count;
  };

  static void copy_step(const void* ids, TokenId* out) {
    using Wide [[gnu::vector_size(16)]] = std::uint32_t;
    using Narrow [[gnu::vector_size(16)]] = std::uint16_t;
    using Widened [[gnu::vector_size(32)]] = std::uint32_t;
    Wide stored;
    std::memcpy(&stored, ids, sizeof stored);
    if constexpr (sizeof(Id) == 2) {
      const Widened widened = __builtin_convertvector(std::bit_cast<Narrow>(stored), Widened);
      std::memcpy(out, &widened, sizeof widened);
    } else {
      stored &= 0xFFFFFF;
      std::memcpy(out, &stored, sizeof stored);
    }
  }

  void place(const Entry& entry);
  void grow();
  void forget_spilled();
  [[nodiscard]] std::size_t bucket_count() const { return std::size_t{1} << (64 - shift_); }

  HugeArray<Bucket> buckets_;
  int shift_;
  std::size_t inserted_ = 0;
  HugeArray<Id> spill_;
  std::size_t spill_used_ = 0;
};

}  // namespace tokenmill
