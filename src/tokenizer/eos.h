#pragma once

#include <optional>
#include <string>

#include "tokenizer/model.h"

namespace tokenmill {

struct EosChoice {
  std::optional<TokenId> id;  // Absent when none is to be added.
  std::string warning;        // To show before starting, unless empty.
};

// The token that ends each pretraining document. `wanted` is --eos: a token, "none", or empty to
// go by the tokenizer's files. Throws UsageError when that settles nothing or names no token.
EosChoice choose_eos(const TokenizerModel& model, const std::string& wanted);

}  // namespace tokenmill
