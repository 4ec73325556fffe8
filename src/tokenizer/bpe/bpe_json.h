#pragma once

#include "tokenizer/bpe/bpe_spec.h"
#include "tokenizer/json.h"

namespace tokenmill {

// Reads a tokenizer.json's "model". Throws UnsupportedTokenizer for what a BpeSpec can't express.
BpeSpec read_bpe(json::Value model, Spelling spelling);

}  // namespace tokenmill
