#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "tokenizer/bpe/merge_table.h"

namespace tokenmill {

// A piece's tokens and their number, which merging rewrites.
struct MergeTarget {
  TokenId* ids;
  std::uint32_t* count;
};

// Merges many short pieces, one merge of each in turn. Within a piece every merge waits for the
// look-ups of the one before; across pieces the CPU overlaps them, and has no branch to mispredict.
template <int kLanes>
class LockstepMerger {
 public:
  static constexpr std::size_t kMaxSymbols = kLanes == 64 ? 62 : kLanes - 1;

  explicit LockstepMerger(const MergeTable& table) : table_(table) {}

  // rank_at(i) is for merging token i with the next. The target is done by finish() at the latest.
  template <typename RankAt>
  void add(MergeTarget target, RankAt rank_at) {
    Piece& piece = pieces_[count_];
    active_[count_] = &piece;
    const unsigned size = *target.count;
    piece.keys.fill(key_of(kNoRank, 0));
    for (unsigned lane = 1; lane < size; ++lane) {
      piece.ids[lane] = target.ids[lane - 1];
      piece.keys[lane] = key_of(rank_at(lane - 1), lane);
    }
    piece.ids[size] = target.ids[size - 1];
    piece.ids[0] = piece.ids[size + 1] = kNoToken;
    piece.alive = ~std::uint64_t{0} >> (62 - size);
    piece.target = target;
    if (++count_ == kPieces) finish();
  }

  void finish() {
    for (std::size_t active = count_; active != 0;) {
      std::size_t kept = 0;
      for (std::size_t i = 0; i < active; ++i) {
        Piece* const piece = active_[i];
        piece->best = lowest(piece->keys);
        active_[kept] = piece;
        kept += piece->best < key_of(kNoRank, 0) ? 1 : 0;
      }
      active = kept;
      for (std::size_t i = 0; i < active; ++i) merge_best(*active_[i]);
    }
    for (std::size_t i = 0; i < count_; ++i) write(pieces_[i]);
    count_ = 0;
  }

 private:
  // As many as stay in the first-level cache.
  static constexpr std::size_t kPieces = 1024 / kLanes;
  // Makes each key the bits of a normal float: SSE2 has a vector minimum for floats, not integers.
  static constexpr std::uint32_t kFloatBias = 1U << 28;

  // Token i starts in lane i + 1, with kNoToken on both sides of the piece.
  struct Piece {
    alignas(16) std::array<std::uint32_t, kLanes> keys;  // For merging with the next live lane.
    std::array<TokenId, kLanes + 1> ids;
    std::uint32_t best;
    std::uint64_t alive;
    MergeTarget target;
  };

  // The lowest key is the lowest rank, and then the leftmost.
  static std::uint32_t key_of(Rank rank, unsigned lane) { return kFloatBias | rank << 6 | lane; }

  static std::uint32_t lowest(const std::array<std::uint32_t, kLanes>& keys) {
    using Floats [[gnu::vector_size(16)]] = float;
    const auto min = [](Floats a, Floats b) { return a < b ? a : b; };
    const auto at = [&keys](int lane) {
      Floats four;
      std::memcpy(&four, &keys[lane], sizeof four);
      return four;
    };
    Floats low = min(at(0), at(4));
    for (int lane = 8; lane < kLanes; lane += 8) low = min(low, min(at(lane), at(lane + 4)));
    low = min(low, Floats{low[2], low[3], low[0], low[1]});
    low = min(low, Floats{low[1], low[0], low[3], low[2]});
    return std::bit_cast<std::array<std::uint32_t, 4>>(low)[0];
  }

  void merge_best(Piece& piece) const {
    const unsigned lane = piece.best % 64;
    const TokenId merged = table_.merged((piece.best - kFloatBias) >> 6);
    const std::uint64_t later = piece.alive & (~std::uint64_t{1} << lane);
    const int right = __builtin_ctzll(later);
    const int after = __builtin_ctzll(later & (later - 1));
    const int before = 63 - __builtin_clzll(piece.alive & ~(~std::uint64_t{0} << lane));
    piece.alive ^= later & -later;
    piece.ids[lane] = merged;
    piece.keys[right] = key_of(kNoRank, 0);
    piece.keys[lane] = key_of(table_.rank(merged, piece.ids[after]), lane);
    piece.keys[before] = key_of(table_.rank(piece.ids[before], merged), before);
  }

  static void write(const Piece& piece) {
    TokenId* out = piece.target.ids;
    for (std::uint64_t left = piece.alive - 1; (left & (left - 1)) != 0; left &= left - 1) {
      *out++ = piece.ids[__builtin_ctzll(left)];
    }
    *piece.target.count = static_cast<std::uint32_t>(out - piece.target.ids);
  }

  const MergeTable& table_;
  std::array<Piece, kPieces> pieces_{};
  std::array<Piece*, kPieces> active_{};
  std::size_t count_ = 0;
};

}  // namespace tokenmill
