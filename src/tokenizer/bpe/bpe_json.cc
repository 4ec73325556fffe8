#include "tokenizer/bpe/bpe_json.h"

#include <algorithm>
#include <utility>

namespace tokenmill {
namespace {

using json::Value;

void check_plain_bpe(Value model) {
  if (const auto dropout = json::member(model, "dropout");
      dropout && dropout->get_double().value() != 0) {
    throw UnsupportedTokenizer("BPE dropout");
  }
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (json::member(model, affix) && !json::text(model, affix).empty()) {
      throw UnsupportedTokenizer(std::string("a ") + affix);
    }
  }
}

std::pair<std::string_view, std::string_view> halves_of(Value merge) {
  if (merge.is_array() && merge.get_array().size() == 2) return {merge.at(0), merge.at(1)};
  const std::string_view line = merge;
  const std::size_t blank = line.find(' ');
  if (blank == std::string_view::npos) throw UnsupportedTokenizer("a merge that is not two tokens");
  return {line.substr(0, blank), line.substr(blank + 1)};
}

}  // namespace

BpeSpec read_bpe(Value model, Spelling spelling) {
  check_plain_bpe(model);
  const simdjson::dom::object tokens = model["vocab"];
  BpeSpec spec{Vocabulary(tokens.size(), spelling), {}, json::flag(model, "ignore_merges")};
  Vocabulary& vocabulary = spec.vocabulary;
  for (const auto [token, id] : tokens) vocabulary.add(token, id);

  const simdjson::dom::array merges = json::items(model, "merges");
  spec.merges.reserve(merges.size());
  std::string joined;
  for (const Value listed : merges) {
    // `tokenizers` passes over the heading of merges.txt.
    if (listed.is_string() && std::string_view(listed).starts_with("#version")) continue;
    const auto [left, right] = halves_of(listed);
    joined.clear();
    const bool left_read = vocabulary.append_bytes(left, joined);
    const std::size_t seam = joined.size();
    const bool both_read = left_read && vocabulary.append_bytes(right, joined);
    const std::string_view bytes = joined;
    const Merge merge{vocabulary.find(bytes.substr(0, seam)), vocabulary.find(bytes.substr(seam)),
                      vocabulary.find(bytes)};
    if (!both_read || std::max({merge.left, merge.right, merge.merged}) == kNoToken) {
      throw UnsupportedTokenizer("a merge of tokens that spell no text, or are not listed");
    }
    spec.merges.push_back(merge);
  }
  return spec;
}

}  // namespace tokenmill
