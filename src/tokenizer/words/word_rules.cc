#include "tokenizer/words/word_rules.h"

#include "base/utf8.h"
#include "tokenizer/replace.h"
#include "unicode/properties.h"

namespace tokenmill {

WordRules::WordRules(json::Value root) : roles(utf8::kCodePoints) {
  const auto assign = [this](std::span<const unicode::Range> ranges, Role role) {
    for (const unicode::Range range : ranges) {
      for (char32_t code = range.first; code <= range.last; ++code) roles[code] |= role;
    }
  };
  const std::vector<json::Value> stages = pre_tokenizers_of(root);
  for (const json::Value& stage : stages) {
    const std::string_view type = type_of(stage);
    if (type == "WhitespaceSplit" || type == "BertPreTokenizer") {
      assign(unicode::spaces(), kDropped);
      if (type == "BertPreTokenizer") assign(unicode::bert_punctuation(), kAlone);
    } else if (type == "Metaspace") {
      if (&stage != &stages.back()) throw UnsupportedTokenizer("a pre-tokenizer after Metaspace");
      metaspace = read_metaspace(stage);
      roles[' '] |= kMark;
      roles[utf8::decode(metaspace.replacement.data()).code] |= kMark;
    } else {
      refuse(stage, "pre-tokenizer");
    }
  }
}

std::string_view WordRules::in_word(std::string_view token, std::string& scratch) const {
  if (metaspace.replacement == " ") return token;
  scratch.clear();
  if (token.find(' ') == std::string_view::npos) {
    append_replaced(token, metaspace.replacement, " ", scratch);
  }
  return scratch;
}

}  // namespace tokenmill
