#pragma once

#include <string>

#include "tokenizer/json.h"

namespace tokenmill {

// The sum, modulo 2^128, of XXH3-128(token, seed = id) over the vocabulary and the added tokens
// beyond it. A sum, because files list the same tokens in any order. Prepared folders store it.
std::string fingerprint_of(json::Value tokenizer);

}  // namespace tokenmill
