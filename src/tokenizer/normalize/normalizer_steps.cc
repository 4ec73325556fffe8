#include "tokenizer/normalize/normalizer_steps.h"

#include "tokenizer/pipeline_json.h"
#include "tokenizer/split/regex_translation.h"

namespace tokenmill {
namespace {

using json::Value;
using Steps = std::vector<NormalizerStep>;

// Rules that follow each other make one step.
void add_rule(CharRule rule, Steps& steps) {
  using Rules = std::vector<CharRule>;
  if (steps.empty() || !std::holds_alternative<Rules>(steps.back())) steps.emplace_back(Rules());
  std::get<Rules>(steps.back()).push_back(rule);
}

void add_bert(Value stage, Steps& steps) {
  const bool lowercase = stage["lowercase"].get_bool();
  if (stage["clean_text"].get_bool().value()) add_rule(CharRule::kBertClean, steps);
  if (stage["handle_chinese_chars"].get_bool().value()) {
    add_rule(CharRule::kBertPadIdeographs, steps);
  }
  if (json::flag(stage, "strip_accents", lowercase)) {
    add_rule(CharRule::kNfd, steps);
    add_rule(CharRule::kBertStripAccents, steps);
  }
  if (lowercase) add_rule(CharRule::kLowercase, steps);
}

ReplaceStep read_replace(Value stage) {
  const Value pattern = stage["pattern"];
  const std::string content(json::text(stage, "content"));
  if (json::member(pattern, "Regex")) {
    const std::string_view regex = json::text(pattern, "Regex");
    if (regex == " {2,}") return {ReplaceStep::BlankRuns{}, content};
    return {Regex(translate_regex(regex)), content};
  }
  const std::string literal(json::text(pattern, "String"));
  if (literal.empty()) throw UnsupportedTokenizer("a normalizer that looks for empty text");
  return {literal, content};
}

}  // namespace

Steps read_normalizer_steps(Value root) {
  Steps steps;
  for (const Value stage : normalizers_of(root)) {
    const std::string_view type = type_of(stage);
    if (type == "BertNormalizer") {
      add_bert(stage, steps);
    } else if (type == "Lowercase") {
      add_rule(CharRule::kLowercase, steps);
    } else if (type == "StripAccents") {
      add_rule(CharRule::kStripAccents, steps);
    } else if (type == "NFD" || type == "NFKD") {
      add_rule(type == "NFD" ? CharRule::kNfd : CharRule::kNfkd, steps);
    } else if (type == "Precompiled") {
      steps.emplace_back(Precompiled(Charsmap(json::text(stage, "precompiled_charsmap"))));
    } else if (type == "Replace") {
      steps.emplace_back(read_replace(stage));
    } else if (type == "Strip") {
      steps.emplace_back(
          StripStep{stage["strip_left"].get_bool(), stage["strip_right"].get_bool()});
    } else {
      refuse(stage, "normalizer");
    }
  }
  return steps;
}

}  // namespace tokenmill
