#include "tokenizer/pipeline_json.h"

#include <utility>

#include "base/utf8.h"

namespace tokenmill {
namespace {

using json::Value;

// The parser limits the depth of sequences.
std::vector<Value> flattened(std::optional<Value> stage, std::string_view list_key) {
  if (!stage) return {};
  if (type_of(*stage) != "Sequence") return {*stage};
  std::vector<Value> stages;
  for (const Value inner : json::items(*stage, list_key)) {
    for (const Value leaf : flattened(inner, list_key)) stages.push_back(leaf);
  }
  return stages;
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

}  // namespace

void refuse(Value stage, const std::string& kind) {
  throw UnsupportedTokenizer("a " + simdjson::minify(stage["type"].value()) + " " + kind);
}

std::vector<Value> stages_of(Value root, std::string_view key, std::string_view list_key) {
  return flattened(json::member(root, key), list_key);
}

Metaspace read_metaspace(Value stage) {
  Metaspace read{.replacement = std::string(json::text(stage, "replacement")),
                 .split = json::flag(stage, "split", true)};
  const std::string_view scheme =
      json::member(stage, "prepend_scheme") ? json::text(stage, "prepend_scheme") : "always";
  if (scheme == "first") read.prepend = Prepend::kFirst;
  if (scheme == "never") read.prepend = Prepend::kNever;
  const bool consistent = json::flag(stage, "add_prefix_space", true) || scheme == "never";
  if (!consistent || (read.prepend == Prepend::kAlways && scheme != "always") ||
      read.replacement.empty() || utf8::length(read.replacement[0]) != read.replacement.size()) {
    throw UnsupportedTokenizer("a Metaspace with settings that don't fit");
  }
  return read;
}

Vocabulary read_vocabulary(Value tokens, Spelling spelling) {
  // These stop counting at 2^24, but ids run out before that.
  const std::size_t count =
      tokens.is_array() ? tokens.get_array().size() : tokens.get_object().size();
  Vocabulary vocabulary(count, spelling);
  std::vector<Vocabulary::Listed> batch;
  const auto add = [&](std::string_view token, std::uint64_t id) {
    batch.push_back({token, id});
    if (batch.size() < 64) return;
    vocabulary.add_each(batch);
    batch.clear();
  };
  if (tokens.is_array()) {  // Unigram's rows of token and score.
    std::uint64_t id = 0;
    for (const Value row : simdjson::dom::array(tokens)) add(row.at(0), id++);
  } else {
    for (const auto [token, id] : simdjson::dom::object(tokens)) add(token, id);
  }
  vocabulary.add_each(batch);
  return vocabulary;
}

void read_post_processor(Value root, TokenizerInfo& info) {
  bool framed = false;
  for (const Value stage : stages_of(root, "post_processor", "processors")) {
    const std::string_view type = type_of(stage);
    if ((type == "ByteLevel" || type == "RobertaProcessing") &&
        json::flag(stage, "trim_offsets", true)) {
      info.offset_trims.push_back({json::flag(stage, "add_prefix_space", true)});
    }
    if (type == "ByteLevel") continue;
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

}  // namespace tokenmill
