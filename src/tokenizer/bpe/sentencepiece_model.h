#pragma once

#include "tokenizer/native_model.h"

namespace tokenmill {

// Llama 2's family: blanks become U+2581, and BPE runs over characters, with bytes as a fallback.
std::shared_ptr<const NativeModel> sentencepiece_model(const TokenizerSource& source);

}  // namespace tokenmill
