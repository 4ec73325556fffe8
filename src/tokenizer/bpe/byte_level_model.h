#pragma once

#include "tokenizer/native_model.h"

namespace tokenmill {

// GPT-2's family: NFC or no normalizer, a split by patterns, and BPE over bytes.
std::shared_ptr<const NativeModel> byte_level_model(const TokenizerSource& source);

}  // namespace tokenmill
