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
  LockstepMerger(const LockstepMerger&) = delete;
  LockstepMerger& operator=(const LockstepMerger&) = delete;

  // The target is done by finish() at the latest.
  void add(MergeTarget target) {
    Piece& piece = start(target);
    const MergeTable::Index index = table_.index();
    Question* next = asked_;
    for (unsigned lane = 1, size = *target.count; lane < size; ++lane) {
      piece.ids[lane] = target.ids[lane - 1];
      next = ask(index, target.ids[lane - 1], target.ids[lane], piece, lane, next);
    }
    asked_ = next;
    if (++count_ == kPieces) finish();
  }

  // The same, where rank_at(i) knows the rank for merging token i with the next.
  template <typename RankAt>
  void add(MergeTarget target, RankAt rank_at) {
    Piece& piece = start(target);
    for (unsigned lane = 1, size = *target.count; lane < size; ++lane) {
      piece.ids[lane] = target.ids[lane - 1];
      piece.keys[lane] = key_of(rank_at(lane - 1), lane);
    }
    if (++count_ == kPieces) finish();
  }

  void clear() {
    count_ = 0;
    asked_ = questions_.data();
  }

  void finish() {
    const MergeTable::Index index = table_.index();
    Question* next = asked_;
    for (std::size_t active = count_; active != 0;) {
      for (const Question* question = questions_.data(); question != next; ++question) {
        *question->key = key_of(question->probe.rank(), *question->key % 64);
      }
      std::size_t kept = 0;
      for (std::size_t i = 0; i < active; ++i) {
        Piece* const piece = active_[i];
        piece->best = lowest(piece->keys);
        const bool merges = piece->best < key_of(kNoRank, 0);
        __builtin_prefetch(&table_.merged(merges ? rank_in(piece->best) : 0));
        active_[kept] = piece;
        kept += merges ? 1 : 0;
      }
      active = kept;
      next = questions_.data();
      for (std::size_t i = 0; i < active; ++i) next = merge_best(index, *active_[i], next);
    }
    for (std::size_t i = 0; i < count_; ++i) write(pieces_[i]);
    clear();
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

  // A look-up whose slot is on its way into the cache.
  struct Question {
    MergeTable::Probe probe;
    std::uint32_t* key;
  };

  Piece& start(MergeTarget target) {
    Piece& piece = pieces_[count_];
    active_[count_] = &piece;
    const unsigned size = *target.count;
    piece.keys.fill(key_of(kNoRank, 0));
    piece.ids[size] = target.ids[size - 1];
    piece.ids[0] = piece.ids[size + 1] = kNoToken;
    piece.alive = ~std::uint64_t{0} >> (62 - size);
    piece.target = target;
    return piece;
  }

  static Question* ask(const MergeTable::Index& index, TokenId left, TokenId right, Piece& piece,
                       unsigned lane, Question* next) {
    MergeTable::Probe probe{};
    const bool may_merge = index.probe(left, right, probe);
    __builtin_prefetch(probe.slot);
    piece.keys[lane] = key_of(kNoRank, lane);
    *next = {probe, &piece.keys[lane]};
    return next + (may_merge ? 1 : 0);
  }

  // The lowest key is the lowest rank, and then the leftmost.
  static std::uint32_t key_of(Rank rank, unsigned lane) { return kFloatBias | rank << 6 | lane; }
  static Rank rank_in(std::uint32_t key) { return (key - kFloatBias) >> 6; }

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

  Question* merge_best(const MergeTable::Index& index, Piece& piece, Question* next) const {
    const unsigned lane = piece.best % 64;
    const TokenId merged = table_.merged(rank_in(piece.best));
    const std::uint64_t later = piece.alive & (~std::uint64_t{1} << lane);
    const int right = __builtin_ctzll(later);
    const int after = __builtin_ctzll(later & (later - 1));
    const int before = 63 - __builtin_clzll(piece.alive & ~(~std::uint64_t{0} << lane));
    piece.alive ^= later & -later;
    piece.ids[lane] = merged;
    piece.keys[right] = key_of(kNoRank, 0);
    next = ask(index, merged, piece.ids[after], piece, lane, next);
    return ask(index, piece.ids[before], merged, piece, before, next);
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
  std::array<Question, kPieces * kLanes> questions_{};
  Question* asked_ = questions_.data();
};

}  // namespace tokenmill
