#pragma once

#include <cstdint>

#include "gpu/device/span.h"

// A BPE model's tables, as kernels read them. The CPU's are shaped for its caches and prefetching;
// a GPU's thread waits for each read, so these take the fewest. Both hash tables are probed in
// order, have a power of two of slots, and are less than half full.

namespace tokenmill::gpu {

inline constexpr std::uint32_t kNone = UINT32_MAX;

// The most bytes from one cut to the next that a thread takes on. A kernel lasts as long as its
// slowest thread, so the CPU is better at a longer stretch.
inline constexpr std::uint32_t kLongestStretch = 256;

// An id, a rank or a place in the text, above a number up to kLongestStretch.
inline constexpr int kLowBits = 9;
TOKENMILL_ANYWHERE inline std::uint32_t packed(std::uint32_t high, std::uint32_t low) {
  return high << kLowBits | low;
}
TOKENMILL_ANYWHERE inline std::uint32_t high_of(std::uint32_t word) { return word >> kLowBits; }
TOKENMILL_ANYWHERE inline std::uint32_t low_of(std::uint32_t word) {
  return word & ((1U << kLowBits) - 1);
}

TOKENMILL_ANYWHERE inline std::uint32_t slot_hash(std::uint64_t key) {
  return static_cast<std::uint32_t>((key ^ key >> 29) * 0x9E37'79B9'7F4A'7C15 >> 32);
}

struct PairRanks {
  static constexpr int kRankBits = 22;
  static constexpr std::uint64_t kFree = UINT64_MAX;

  Span<const std::uint64_t> slots;   // A key above its rank.
  Span<const std::uint32_t> merged;  // By rank.

  TOKENMILL_ANYWHERE static std::uint64_t key_of(std::uint32_t left, std::uint32_t right) {
    return std::uint64_t{left} << 21 | right;
  }

  // kNone if they don't merge.
  TOKENMILL_ANYWHERE std::uint32_t rank(std::uint32_t left, std::uint32_t right) const {
    const std::uint64_t key = key_of(left, right);
    for (std::uint32_t at = slot_hash(key);; ++at) {
      const std::uint64_t slot = slots[at & (slots.size() - 1)];
      if (slot == kFree) return kNone;
      if (slot >> kRankBits == key)
        return static_cast<std::uint32_t>(slot & ((1U << kRankBits) - 1));
    }
  }
};

// The pieces that come out as one token, which are most of those in real text.
struct WholePieces {
  struct alignas(8) Slot {
    std::uint32_t id_and_size;  // kNone if it is free.
    std::uint32_t begin;        // In `bytes`.
  };

  Span<const Slot> slots;
  Span<const char> bytes;

  TOKENMILL_ANYWHERE static std::uint32_t hash_of(const char* piece, std::uint32_t size) {
    std::uint32_t sum = size;
    for (std::uint32_t i = 0; i < size; ++i) {
      sum = (sum ^ static_cast<std::uint8_t>(piece[i])) * 0x0100'0193;
    }
    return slot_hash(sum);
  }

  // kNone for any other.
  TOKENMILL_ANYWHERE std::uint32_t find(const char* piece, std::uint32_t size) const {
    for (std::uint32_t at = hash_of(piece, size);; ++at) {
      const Slot slot = slots[at & (slots.size() - 1)];
      if (slot.id_and_size == kNone) return kNone;
      if (low_of(slot.id_and_size) != size) continue;
      std::uint32_t same = 0;
      while (same < size && bytes[slot.begin + same] == piece[same]) ++same;
      if (same == size) return high_of(slot.id_and_size);
    }
  }
};

}  // namespace tokenmill::gpu
