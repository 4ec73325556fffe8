#pragma once

#include <optional>

#include "tokenizer/bpe/bpe.h"
#include "tokenizer/native_model.h"
#include "tokenizer/split/split_json.h"

namespace tokenmill {

// GPT-2's family: NFC or no normalizer, a split by patterns, and BPE over bytes.
std::shared_ptr<const NativeModel> byte_level_model(const TokenizerSource& source);

// What it takes to write another encoder for such a model, which they are part of.
struct ByteLevelParts {
  const NativeModel* model;
  bool nfc;
  const ByteLevelSplit* split;
  const Bpe* bpe;
};

// Empty for a model of another family.
std::optional<ByteLevelParts> byte_level_parts(const TokenizerModel& model);

}  // namespace tokenmill
