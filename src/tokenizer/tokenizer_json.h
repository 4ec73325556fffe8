#pragma once

#include <vector>

#include "tokenizer/added_tokens.h"
#include "tokenizer/bpe/bpe_spec.h"
#include "tokenizer/model.h"
#include "tokenizer/split/split_steps.h"

namespace tokenmill {

// A byte-level BPE tokenizer as its tokenizer.json states it, in the order of its stages.
struct ByteLevelSpec {
  TokenizerInfo info;
  std::vector<AddedToken> added_tokens;
  bool nfc = false;
  bool add_prefix_space = false;
  std::vector<SplitStep> split_steps;
  BpeSpec bpe;
};

// Throws UnsupportedTokenizer, naming the part, for all that a ByteLevelSpec can't express exactly,
// and Error for what is no tokenizer.json at all.
ByteLevelSpec read_tokenizer_json(TokenizerFiles files);

// TokenizerInfo::fingerprint for any kind of tokenizer. Throws Error as above.
std::string vocabulary_fingerprint(const TokenizerFiles& files);

}  // namespace tokenmill
