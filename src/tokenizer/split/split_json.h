#pragma once

#include <vector>

#include "tokenizer/json.h"
#include "tokenizer/split/split_steps.h"

namespace tokenmill {

struct ByteLevelSplit {
  bool add_prefix_space = false;
  std::vector<SplitStep> steps;
};

// For pre-tokenizers that end in ByteLevel. Throws UnsupportedTokenizer for any that is not native.
ByteLevelSplit read_byte_level_split(std::vector<json::Value> stages);

}  // namespace tokenmill
