#pragma once

#include "tokenizer/json.h"
#include "tokenizer/tokenizer_json.h"

namespace tokenmill {

// Reads the stages around the model: normalizer, pre-tokenizer, post-processor and decoder.
// Throws UnsupportedTokenizer for any that `spec` can't express.
void read_pipeline(json::Value root, ByteLevelSpec& spec);

}  // namespace tokenmill
