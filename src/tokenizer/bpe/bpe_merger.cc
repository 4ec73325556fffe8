#include "tokenizer/bpe/bpe_merger.h"

namespace tokenmill {

BpeMerger::BpeMerger(const Bpe& bpe)
    : bpe_(bpe),
      up_to_15_(bpe.merges),
      up_to_31_(bpe.merges),
      up_to_62_(bpe.merges),
      longer_(bpe.vocabulary, bpe.merges) {}

void BpeMerger::encode(std::span<NewPiece> pieces, Buffer<TokenId>& ids) {
  std::uint32_t size = 0;
  for (NewPiece& piece : pieces) piece.first = std::exchange(size, size + piece.text.size());
  ids.resize(size);
  for (NewPiece& piece : pieces) merge(piece, &ids[piece.first]);
  up_to_15_.finish();
  up_to_31_.finish();
  up_to_62_.finish();
}

void BpeMerger::merge(NewPiece& piece, TokenId* out) {
  if (bpe_.ignore_merges && !piece.is_part) {
    *out = bpe_.vocabulary.find(piece.text);
    piece.count = 1;
    if (*out != kNoToken) return;
  }
  const std::size_t size = piece.text.size();
  const MergeTarget target{out, &piece.count};
  if (size > decltype(up_to_62_)::kMaxBytes || bpe_.merges.lacks_bytes()) {
    piece.count = longer_.merge(piece.text, out);
  } else if (size > decltype(up_to_31_)::kMaxBytes) {
    up_to_62_.add(piece.text, target);
  } else if (size > decltype(up_to_15_)::kMaxBytes) {
    up_to_31_.add(piece.text, target);
  } else {
    up_to_15_.add(piece.text, target);
  }
}

}  // namespace tokenmill
