#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "tokenizer/native_model.h"
#include "tokenizer/pieces/piece_model.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// Cuts words, which are never empty, into tokens.
class Segmenter : public PieceModel {
 public:
  void encode(std::span<NewPiece> words, Buffer<TokenId>& ids) final {
    segment(words, ids, nullptr);
  }

  // The same. `ranges`, if given, keeps step with `ids`: the bytes of its word that each stands
  // for.
  virtual void segment(std::span<NewPiece> words, Buffer<TokenId>& ids,
                       Buffer<ByteRange>* ranges) = 0;
};

// What the "model" of a tokenizer.json comes to.
struct Segmentation {
  Vocabulary vocabulary;
  std::function<std::unique_ptr<Segmenter>()> new_segmenter;
};

using SegmentationReader = Segmentation (*)(const TokenizerSource&, const WordRules&);

}  // namespace tokenmill
