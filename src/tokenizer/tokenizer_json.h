#pragma once

#include "tokenizer/model.h"

namespace tokenmill {

// TokenizerInfo::fingerprint for any kind of tokenizer. Throws Error if it is no tokenizer.json.
std::string vocabulary_fingerprint(const TokenizerFiles& files);

}  // namespace tokenmill
