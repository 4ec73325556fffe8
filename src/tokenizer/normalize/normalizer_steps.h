#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tokenizer/json.h"
#include "tokenizer/normalize/char_rules.h"
#include "tokenizer/normalize/precompiled.h"
#include "tokenizer/split/regex.h"

namespace tokenmill {

struct ReplaceStep {
  // Two blanks or more: converted SentencePiece models all have this regex, and it has a fast path.
  struct BlankRuns {};

  std::variant<std::string, BlankRuns, Regex> pattern;
  std::string content;
};

struct StripStep {
  bool left;
  bool right;
};

using NormalizerStep = std::variant<std::vector<CharRule>, Precompiled, ReplaceStep, StripStep>;

// Throws UnsupportedTokenizer for a normalizer that is not native.
std::vector<NormalizerStep> read_normalizer_steps(json::Value root);

}  // namespace tokenmill
