#include "tokenizer/bpe/bpe_merger.h"

#include "tokenizer/bpe/settled_token.h"

namespace tokenmill {

BpeMerger::BpeMerger(const Bpe& bpe)
    : bpe_(bpe),
      up_to_15_(bpe.merges),
      up_to_31_(bpe.merges),
      up_to_62_(bpe.merges),
      longer_(bpe.merges) {}

void BpeMerger::encode(std::span<NewPiece> pieces, Buffer<TokenId>& ids) {
  // An exception may have left pieces in them.
  up_to_15_.clear();
  up_to_31_.clear();
  up_to_62_.clear();
  std::uint32_t size = 0;
  for (NewPiece& piece : pieces) piece.first = std::exchange(size, size + piece.text.size());
  ids.resize(size);
  if (bpe_.ignore_merges) {
    wholes_.clear();
    for (const NewPiece& piece : pieces) {
      if (!piece.is_part) wholes_.push_back(piece.text);
    }
    whole_ids_.resize(wholes_.size());
    bpe_.vocabulary.find_each(wholes_, whole_ids_.data());
  }
  const TokenId* whole = whole_ids_.data();
  for (NewPiece& piece : pieces) {
    piece.count = 1;
    ids[piece.first] = bpe_.ignore_merges && !piece.is_part ? *whole++ : kNoToken;
    if (ids[piece.first] == kNoToken) merge(piece, &ids[piece.first]);
  }
  up_to_15_.finish();
  up_to_31_.finish();
  up_to_62_.finish();
}

void BpeMerger::merge(NewPiece& piece, TokenId* out) {
  const std::string_view text = piece.text;
  if (text[0] == settled_token::kOpen) {
    *out = settled_token::id_of(text);
    return;
  }
  piece.count = bpe_.symbols.write(text, out);
  if (piece.count < 2) return;
  if (piece.count == text.size()) {
    merge_symbols({out, &piece.count},
                  [&](unsigned i) { return bpe_.symbols.rank_of_bytes(text[i], text[i + 1]); });
  } else {
    merge_symbols({out, &piece.count});
  }
}

template <typename... RankAt>
void BpeMerger::merge_symbols(MergeTarget target, RankAt... rank_at) {
  const std::uint32_t size = *target.count;
  if (size <= decltype(up_to_15_)::kMaxSymbols) {
    up_to_15_.add(target, rank_at...);
  } else if (size <= decltype(up_to_31_)::kMaxSymbols) {
    up_to_31_.add(target, rank_at...);
  } else if (size <= decltype(up_to_62_)::kMaxSymbols) {
    up_to_62_.add(target, rank_at...);
  } else {
    *target.count = longer_.merge(target.ids, size);
  }
}

}  // namespace tokenmill
