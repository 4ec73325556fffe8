#include "tokenizer/pipeline_json.h"

#include "tokenizer/split/regex_translation.h"

namespace tokenmill {
namespace {

using json::Value;

std::string_view type_of(Value stage) { return json::text(stage, "type"); }

[[noreturn]] void refuse(Value stage, const std::string& kind) {
  throw UnsupportedTokenizer("a " + simdjson::minify(stage["type"].value()) + " " + kind);
}

// A stage as a list, with sequences opened. The parser limits their depth.
std::vector<Value> flattened(std::optional<Value> stage, std::string_view list_key) {
  if (!stage) return {};
  if (type_of(*stage) != "Sequence") return {*stage};
  std::vector<Value> stages;
  for (const Value inner : json::items(*stage, list_key)) {
    for (const Value leaf : flattened(inner, list_key)) stages.push_back(leaf);
  }
  return stages;
}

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

void read_pre_tokenizer(std::vector<Value> stages, ByteLevelSpec& spec) {
  if (stages.empty() || type_of(stages.back()) != "ByteLevel") {
    throw UnsupportedTokenizer("a BPE model that is not byte-level");
  }
  const Value byte_level = stages.back();
  stages.pop_back();
  spec.add_prefix_space = byte_level["add_prefix_space"].get_bool().value();
  if (spec.add_prefix_space && !stages.empty()) {
    throw UnsupportedTokenizer("add_prefix_space after another pre-tokenizer");
  }

  std::vector<SplitStep>& steps = spec.split_steps;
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
}

TokenId id_of(Value number) {
  const std::uint64_t id = number.get_uint64();
  if (id >= kNoToken) throw UnsupportedTokenizer("ids above two million");
  return static_cast<TokenId>(id);
}

void read_template(Value stage, TokenizerInfo& info) {
  int texts = 0;
  for (const Value part : json::items(stage, "single")) {
    if (const auto special = json::member(part, "SpecialToken")) {
      for (const Value id :
           json::items(stage["special_tokens"][json::text(*special, "id")], "ids")) {
        (texts == 0 ? info.prefix : info.suffix).push_back(id_of(id));
      }
    } else {
      texts += json::text(part["Sequence"], "id") == "A" ? 1 : 2;
    }
  }
  if (texts != 1) throw UnsupportedTokenizer("a template that doesn't hold the text just once");
}

void read_post_processor(const std::vector<Value>& stages, TokenizerInfo& info) {
  bool framed = false;
  for (const Value stage : stages) {
    const std::string_view type = type_of(stage);
    if (type == "ByteLevel") continue;  // It changes offsets only.
    if (std::exchange(framed, true)) throw UnsupportedTokenizer("two post-processors that add ids");
    if (type == "TemplateProcessing") {
      read_template(stage, info);
    } else if (type == "RobertaProcessing" || type == "BertProcessing") {
      info.prefix = {id_of(stage["cls"].at(1))};
      info.suffix = {id_of(stage["sep"].at(1))};
    } else {
      refuse(stage, "post-processor");
    }
  }
}

}  // namespace

void read_pipeline(Value root, ByteLevelSpec& spec) {
  const auto stages = [root](std::string_view key, std::string_view list_key) {
    return flattened(json::member(root, key), list_key);
  };
  read_pre_tokenizer(stages("pre_tokenizer", "pretokenizers"), spec);
  for (const Value stage : stages("normalizer", "normalizers")) {
    if (type_of(stage) != "NFC") refuse(stage, "normalizer");
    spec.nfc = true;
  }
  read_post_processor(stages("post_processor", "processors"), spec.info);
  const std::vector<Value> decoders = stages("decoder", "decoders");
  if (decoders.size() != 1 || type_of(decoders[0]) != "ByteLevel") {
    throw UnsupportedTokenizer("a decoder other than ByteLevel");
  }
}

}  // namespace tokenmill
