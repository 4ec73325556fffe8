#pragma once

#include <string>
#include <vector>

#include "tokenizer/json.h"
#include "tokenizer/model.h"
#include "tokenizer/vocabulary.h"

// What the families share in reading the stages around a model. These throw UnsupportedTokenizer.
namespace tokenmill {

inline std::string_view type_of(json::Value stage) { return json::text(stage, "type"); }

// `kind` is "normalizer", say.
[[noreturn]] void refuse(json::Value stage, const std::string& kind);

// The stage under `key` as a list, with sequences, which list theirs under `list_key`, opened.
std::vector<json::Value> stages_of(json::Value root, std::string_view key,
                                   std::string_view list_key);
inline std::vector<json::Value> normalizers_of(json::Value root) {
  return stages_of(root, "normalizer", "normalizers");
}
inline std::vector<json::Value> pre_tokenizers_of(json::Value root) {
  return stages_of(root, "pre_tokenizer", "pretokenizers");
}

// Which texts get a mark in front, unless they have one: kFirst, only one that starts the input.
enum class Prepend : std::uint8_t { kNever, kFirst, kAlways };

struct Metaspace {
  std::string replacement;
  Prepend prepend = Prepend::kAlways;
  bool split = true;
};

// In its old spelling or its new one.
Metaspace read_metaspace(json::Value stage);

// From an object of tokens and their ids, or from rows that start with a token each.
Vocabulary read_vocabulary(json::Value tokens, Spelling spelling);

void read_post_processor(json::Value root, TokenizerInfo& info);

}  // namespace tokenmill
