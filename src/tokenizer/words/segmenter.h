#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "tokenizer/native_model.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// Cuts a word into tokens. It belongs to one thread.
class Segmenter {
 public:
  virtual ~Segmenter() = default;

  // Appends the ids of a word, which is not empty, and to any `ranges` the bytes of it that each
  // stands for.
  virtual void segment(std::string_view word, Buffer<TokenId>& ids, Buffer<ByteRange>* ranges) = 0;
};

// What the "model" of a tokenizer.json comes to.
struct Segmentation {
  Vocabulary vocabulary;
  std::function<std::unique_ptr<Segmenter>()> new_segmenter;
};

using SegmentationReader = Segmentation (*)(const TokenizerSource&, const WordRules&);

}  // namespace tokenmill
