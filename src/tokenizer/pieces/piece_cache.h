#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/huge_array.h"
#include "tokenizer/hash_bytes.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

// Up to 15 bytes and their number; or, for a longer piece, its hash and length.
struct PieceKey {
  static constexpr std::size_t kMaxShort = 15;
  static constexpr std::size_t kMaxLong = 255;
  static constexpr std::uint64_t kLong = std::uint64_t{1} << 63;
  // Under `ignore_merges`, a part of a piece may encode unlike the same bytes as a whole piece.
  static constexpr std::uint64_t kPart = std::uint64_t{1} << 62;

  std::uint64_t low;
  std::uint64_t high;

  // Reads 16 bytes.
  static PieceKey of_short(const char* text, std::size_t size) {
    static constexpr auto kMasks = [] {
      std::array<PieceKey, kMaxShort + 1> masks{};
      for (std::size_t n = 1; n <= kMaxShort; ++n) {
        masks[n] = masks[n - 1];
        (n <= 8 ? masks[n].low : masks[n].high) |= std::uint64_t{0xFF} << (n - 1) % 8 * 8;
      }
      return masks;
    }();
    PieceKey key{};
    std::memcpy(&key, text, sizeof key);
    return {key.low & kMasks[size].low, (key.high & kMasks[size].high) | size << 56};
  }
  static PieceKey of_long(std::string_view piece) {
    return {hash_bytes(piece), kLong | piece.size()};
  }

  [[nodiscard]] std::uint64_t hash() const {
    return (low ^ (high * 0xD6E8FEB86659FD93)) * 0x9E3779B97F4A7C15;
  }
  bool operator==(const PieceKey&) const = default;
};

// Remembers the ids of recent pieces, for one thread. It starts small, so that a short job touches
// little memory, and grows up to a limit. After that, new pieces push out old ones.
class PieceCache {
 public:
  // The value is seven 16-bit ids or four 24-bit ones, with their number in the last byte. More
  // ids, and a long piece's bytes, spill into a side array: the value then has where and how many.
  struct alignas(32) Entry {
    static constexpr std::uint32_t kSpilled = 0xFF;

    PieceKey key;
    std::array<std::uint32_t, 4> value;

    [[nodiscard]] std::uint32_t count() const { return value[3] >> 24; }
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

  static constexpr std::size_t kMaxIds = 255;

  // `narrow` says that every id fits in 16 bits.
  PieceCache(bool narrow, std::size_t max_bytes);

  [[nodiscard]] Index index() const { return {buckets_.data(), shift_}; }

  // The only entry that can hold `key`. Choosing an address takes no branch.
  static const Entry& candidate(const Bucket& bucket, PieceKey key) {
    return bucket.entries[bucket.entries[0].key.low != key.low ? 1 : 0];
  }

  // Writes up to eight ids, of which entry.count() are meant.
  template <bool kNarrow>
  static void copy_inline(const Entry& entry, TokenId* out) {
    using Wide [[gnu::vector_size(16)]] = std::uint32_t;
    using Narrow [[gnu::vector_size(16)]] = std::uint16_t;
    using Widened [[gnu::vector_size(32)]] = std::uint32_t;
    if constexpr (kNarrow) {
      const Widened ids = __builtin_convertvector(std::bit_cast<Narrow>(entry.value), Widened);
      std::memcpy(out, &ids, sizeof ids);
    } else {
      const Wide ids = std::bit_cast<Wide>(entry.value) & 0xFFFFFF;
      std::memcpy(out, &ids, sizeof ids);
    }
  }

  // For a spilled entry with the piece's key: writes its ids and up to seven more, and returns
  // their number. Returns zero if it is another piece with the same hash.
  std::uint32_t copy_spilled(const Entry& entry, std::string_view piece, TokenId* out) const {
    const TokenId* const ids = spill_.data() + entry.value[0];
    const std::uint32_t count = entry.value[1];
    if (piece.size() > PieceKey::kMaxShort &&
        std::memcmp(ids + count, piece.data(), piece.size()) != 0) {
      return 0;
    }
    for (std::uint32_t i = 0; i < count; i += 8) std::memcpy(out + i, ids + i, 8 * sizeof(TokenId));
    return count;
  }

  // Reads up to eight ids, however many there are. It passes over a piece that is too long, or
  // has too many.
  void insert(PieceKey key, std::string_view piece, std::span<const TokenId> ids);

 private:
  void place(const Entry& entry);
  void resize(std::size_t buckets);
  void forget_spilled();

  bool narrow_;
  std::size_t max_buckets_;
  std::size_t max_spill_;
  HugeArray<Bucket> buckets_;
  int shift_ = 0;
  std::size_t inserted_ = 0;
  HugeArray<TokenId> spill_;
  std::size_t spill_used_ = 0;
};

}  // namespace tokenmill
