#pragma once

#include <array>
#include <cstdint>

#include "base/buffer.h"
#include "tokenizer/pieces/piece_cache.h"
#include "tokenizer/pieces/piece_model.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

// Turns pieces into ids, for one thread. Each stage runs over many pieces before the next begins,
// so that none waits for memory:
//   1. make each piece's key, and prefetch its place in the cache;
//   2. copy the ids of those that are there, and note where each of the others belongs;
//   3. have the model encode those others together, remember them, and put them in their places.
class PieceEncoder {
 public:
  // All ids are below `id_limit`. The model must outlive this.
  PieceEncoder(PieceModel& model, std::size_t id_limit, std::size_t cache_bytes);

  void encode(const Pieces& pieces, Buffer<TokenId>& ids);

 private:
  struct Lookup {
    PieceKey key;
    const PieceCache::Bucket* bucket;
    std::uint32_t begin;
    std::uint32_t end;
  };
  struct Miss {
    PieceKey key;
    std::size_t hits_before;  // A count of ids.
  };

  // Few enough that their cache lines are still at hand in stage 2.
  static constexpr std::size_t kGroup = 256;
  // Enough to keep the model busy.
  static constexpr std::size_t kMaxMisses = 256;

  void queue_group(const std::uint32_t* bounds, std::size_t count);
  Lookup* queue_long(std::uint32_t begin, std::uint32_t end, Lookup* next);
  Lookup* queue_one(std::uint32_t begin, std::uint32_t end, std::uint64_t flags, Lookup* next);
  void look_up(const Lookup* end);
  template <bool kNarrow>
  void look_up_as(const Lookup* end);
  TokenId* spilled_or_missed(const Lookup& lookup, TokenId* out);
  void flush();

  PieceModel& model_;
  const CutTable* cuts_;
  std::uint64_t part_flag_;
  bool narrow_;
  PieceCache cache_;

  const char* text_ = nullptr;
  Buffer<TokenId>* ids_ = nullptr;
  // Parts of long pieces fill the first half at most; the rest of the group then still fits.
  std::array<Lookup, (2 * kGroup) + 1> lookups_{};
  Buffer<TokenId> hits_;
  Buffer<Miss> misses_;
  Buffer<NewPiece> new_pieces_;
  Buffer<TokenId> new_ids_;
};

}  // namespace tokenmill
