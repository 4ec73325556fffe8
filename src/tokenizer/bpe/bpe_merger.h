#pragma once

#include "tokenizer/bpe/bpe.h"
#include "tokenizer/bpe/lockstep_merger.h"
#include "tokenizer/bpe/tree_merger.h"
#include "tokenizer/pieces/piece_model.h"

namespace tokenmill {

// Gives each piece to the merger for its length.
class BpeMerger final : public PieceModel {
 public:
  explicit BpeMerger(const Bpe& bpe);

  void encode(std::span<NewPiece> pieces, Buffer<TokenId>& ids) override;
  // Leaving out a byte makes neighbours of tokens that the cut table sees apart.
  [[nodiscard]] const CutTable* cuts() const override {
    return bpe_.symbols.lacks_bytes() ? nullptr : &bpe_.cuts;
  }
  [[nodiscard]] bool parts_differ() const override { return bpe_.ignore_merges; }

 private:
  void merge(NewPiece& piece, TokenId* out);
  template <typename... RankAt>
  void merge_symbols(MergeTarget target, RankAt... rank_at);

  const Bpe& bpe_;
  LockstepMerger<16> up_to_15_;
  LockstepMerger<32> up_to_31_;
  LockstepMerger<64> up_to_62_;
  TreeMerger longer_;
  Buffer<std::string_view> wholes_;
  Buffer<TokenId> whole_ids_;
};

}  // namespace tokenmill
