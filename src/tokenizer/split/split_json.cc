#include "tokenizer/split/split_json.h"

#include "tokenizer/pipeline_json.h"
#include "tokenizer/split/regex_translation.h"

namespace tokenmill {
namespace {

using json::Value;

// Empty unless the stage is a Split by a regex whose matches become pieces of their own.
std::string_view isolating_regex(Value stage) {
  if (type_of(stage) != "Split" || json::text(stage, "behavior") != "Isolated") return {};
  const auto regex = json::member(stage["pattern"], "Regex");
  return regex ? regex->get_string().value() : "";
}

SplitStep read_split(Value stage) {
  const std::string_view behavior = json::text(stage, "behavior");
  if (behavior != "Isolated" && behavior != "Removed") {
    throw UnsupportedTokenizer("a Split that joins its matches to their neighbours");
  }
  const bool invert = json::flag(stage, "invert");
  const bool keep_matches = behavior == "Isolated" || invert;
  const bool keep_gaps = behavior == "Isolated" || !invert;
  const Value pattern = stage["pattern"];
  if (!json::member(pattern, "Regex")) {
    return RegexStep{Regex(literal_regex(json::text(pattern, "String"))), keep_matches, keep_gaps};
  }
  const std::string_view regex = json::text(pattern, "Regex");
  if (const auto known = known_pattern(regex); known && keep_matches) return *known;
  return RegexStep{Regex(translate_regex(regex)), keep_matches, keep_gaps};
}

}  // namespace

ByteLevelSplit read_byte_level_split(std::vector<Value> stages) {
  ByteLevelSplit split;
  const Value byte_level = stages.back();
  stages.pop_back();
  split.add_prefix_space = byte_level["add_prefix_space"].get_bool().value();
  if (split.add_prefix_space && !stages.empty()) {
    throw UnsupportedTokenizer("add_prefix_space after another pre-tokenizer");
  }

  std::vector<SplitStep>& steps = split.steps;
  if (stages.size() == 3 &&
      is_deepseek_chain(isolating_regex(stages[0]), isolating_regex(stages[1]),
                        isolating_regex(stages[2]))) {
    steps.emplace_back(Pattern{Pattern::Family::kDeepSeek, 3});
    stages.clear();
  }
  for (const Value stage : stages) {
    if (type_of(stage) == "Split") {
      steps.push_back(read_split(stage));
    } else if (type_of(stage) == "Digits") {
      steps.emplace_back(DigitsStep{stage["individual_digits"].get_bool().value()});
    } else {
      refuse(stage, "pre-tokenizer");
    }
  }
  if (json::flag(byte_level, "use_regex", true)) {
    const auto* digits = steps.empty() ? nullptr : std::get_if<DigitsStep>(&steps.back());
    const bool lone_digits = digits != nullptr && digits->individual;
    if (lone_digits) steps.pop_back();
    steps.emplace_back(Pattern{Pattern::Family::kGpt2, lone_digits ? 1U : 0U});
  }
  return split;
}

}  // namespace tokenmill
