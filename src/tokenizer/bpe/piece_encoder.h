#pragma once

#include <array>
#include <cstdint>

#include "base/buffer.h"
#include "tokenizer/bpe/bpe.h"
#include "tokenizer/bpe/lockstep_merger.h"
#include "tokenizer/bpe/piece_cache.h"
#include "tokenizer/bpe/tree_merger.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

// Turns pieces into ids, for one thread. Each stage runs over many pieces before the next begins,
// so that none waits for memory:
//   1. make each piece's key, and prefetch its place in the cache;
//   2. copy the ids of those that are there, and leave a hole for each of the others;
//   3. merge those others together, remember them, and close the holes.
class PieceEncoder {
 public:
  PieceEncoder(const Bpe& bpe, std::size_t cache_bytes);

  void encode(const Pieces& pieces, Buffer<TokenId>& ids);

 private:
  struct Lookup {
    PieceKey key;
    const PieceCache::Bucket* bucket;
    std::uint32_t begin;
    std::uint32_t end;
  };
  // Its hole in the output has room for an id a byte.
  struct Miss {
    PieceKey key;
    std::string_view piece;
    TokenId* hole;
    std::uint32_t count;
  };

  // Few enough that their cache lines are still at hand in stage 2.
  static constexpr std::size_t kGroup = 256;
  // Enough to keep the mergers full.
  static constexpr std::size_t kMaxMisses = 256;

  void queue_group(const std::uint32_t* bounds, std::size_t count);
  Lookup* queue_long(std::uint32_t begin, std::uint32_t end, Lookup* next);
  Lookup* queue_one(std::uint32_t begin, std::uint32_t end, std::uint64_t flags, Lookup* next);
  void look_up(const Lookup* end);
  template <bool kNarrow>
  void look_up_as(const Lookup* end);
  TokenId* spilled_or_missed(const Lookup& lookup, TokenId* out);
  void merge(Miss& miss);
  void fill_holes();

  const Bpe& bpe_;
  bool narrow_;
  PieceCache cache_;
  LockstepMerger<16> up_to_15_;
  LockstepMerger<32> up_to_31_;
  LockstepMerger<64> up_to_62_;
  TreeMerger longer_;

  const char* text_ = nullptr;
  TokenId* out_ = nullptr;
  // Parts of long pieces fill the first half at most; the rest of the group then still fits.
  std::array<Lookup, (2 * kGroup) + 1> lookups_{};
  Buffer<Miss> misses_;
};

}  // namespace tokenmill
