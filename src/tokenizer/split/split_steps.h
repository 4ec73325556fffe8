#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "tokenizer/split/pattern.h"
#include "tokenizer/split/regex.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

struct DigitsStep {
  bool individual;
};

struct RegexStep {
  Regex regex;
  bool keep_matches;
  bool keep_gaps;
};

// Each step cuts the pieces of the one before.
using SplitStep = std::variant<Pattern, DigitsStep, RegexStep>;

// `steps` must outlive the result.
std::unique_ptr<Splitter> make_splitter(const std::vector<SplitStep>& steps,
                                        const simd::Kernels& kernels, std::size_t window_bytes);

}  // namespace tokenmill
