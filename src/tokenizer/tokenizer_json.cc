#include "tokenizer/tokenizer_json.h"

#include <set>
#include <utility>

#include "tokenizer/bpe/byte_alphabet.h"
#include "tokenizer/bpe/merge_table.h"
#include "tokenizer/fingerprint.h"
#include "tokenizer/pipeline_json.h"
#include "unicode/nfc.h"

namespace tokenmill {
namespace {

using json::Value;

Value parse(simdjson::dom::parser& parser, const TokenizerFiles& files) {
  Value root;
  if (const auto error = parser.parse(files.json).get(root)) {
    const bool pointer = files.json.starts_with("version https://git-lfs");
    throw Error(files.name + (pointer ? ": a Git LFS pointer, not the tokenizer; run git lfs pull"
                                      : std::string(": not a tokenizer.json, or a damaged one (") +
                                            simdjson::error_message(error) + "); fetch it again"));
  }
  if (!json::member(root, "model") || !json::member(root["model"], "vocab")) {
    throw Error(files.name + R"(: it has no "model" with a "vocab"; pass the tokenizer.json)");
  }
  return root;
}

void check_plain_bpe(Value model) {
  // Older files name no type.
  const auto type = json::member(model, "type");
  if (type ? type->get_string().value() != "BPE" : !json::member(model, "merges")) {
    throw UnsupportedTokenizer(type ? "a " + simdjson::minify(*type) + " model"
                                    : "a model other than BPE");
  }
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

BpeSpec read_bpe(Value model) {
  const simdjson::dom::object tokens = model["vocab"];
  BpeSpec spec{Vocabulary(tokens.size()), {}, json::flag(model, "ignore_merges")};
  Vocabulary& vocabulary = spec.vocabulary;
  for (const auto [spelling, id] : tokens) vocabulary.add(spelling, id);
  if ((json::member(model, "unk_token") || json::flag(model, "byte_fallback")) &&
      lacks_utf8_bytes(vocabulary)) {
    throw UnsupportedTokenizer("a stand-in for bytes that the vocabulary lacks");
  }

  const simdjson::dom::array merges = json::items(model, "merges");
  spec.merges.reserve(merges.size());
  std::string joined;
  for (const Value listed : merges) {
    // `tokenizers` passes over the heading of merges.txt.
    if (listed.is_string() && std::string_view(listed).starts_with("#version")) continue;
    const auto [left, right] = halves_of(listed);
    joined.clear();
    const bool left_read = byte_alphabet::append_bytes(left, joined);
    const std::size_t seam = joined.size();
    const bool both_read = left_read && byte_alphabet::append_bytes(right, joined);
    const std::string_view bytes = joined;
    const Merge merge{vocabulary.find(bytes.substr(0, seam)), vocabulary.find(bytes.substr(seam)),
                      vocabulary.find(bytes)};
    if (!both_read || std::max({merge.left, merge.right, merge.merged}) == kNoToken) {
      throw UnsupportedTokenizer("a merge of tokens that are not byte-level, or not listed");
    }
    spec.merges.push_back(merge);
  }
  return spec;
}

// `tokenizers` pays no heed to the ids in the file: a token has its id in the vocabulary, or else
// the next one.
void read_added_tokens(Value root, ByteLevelSpec& spec) {
  if (!json::member(root, "added_tokens")) return;
  const Vocabulary& vocabulary = spec.bpe.vocabulary;
  TokenId next_id = vocabulary.id_limit();
  std::set<std::string_view> seen;
  std::string scratch;
  for (const Value listed : json::items(root, "added_tokens")) {
    const std::string_view content = json::text(listed, "content");
    if (content.empty()) continue;
    const auto flag = [listed](const char* key) { return listed[key].get_bool().value(); };
    AddedToken token{std::string(content), vocabulary.find_spelling(content),
                     flag("special"),      flag("normalized"),
                     flag("single_word"),  flag("lstrip"),
                     flag("rstrip")};
    if (token.id == kNoToken) {
      if (vocabulary.token_count() != vocabulary.id_limit()) {
        throw UnsupportedTokenizer("added tokens beyond a vocabulary with unused ids");
      }
      token.id = next_id++;
    }
    if (!seen.insert(content).second) throw UnsupportedTokenizer("a token that is added twice");
    if (token.normalized && spec.nfc && unicode::to_nfc(content, scratch) != content) {
      throw UnsupportedTokenizer("an added token that normalizing changes");
    }
    spec.added_tokens.push_back(std::move(token));
  }
}

std::size_t id_limit(const ByteLevelSpec& spec) {
  TokenId limit = spec.bpe.vocabulary.id_limit();
  for (const AddedToken& token : spec.added_tokens) limit = std::max(limit, token.id + 1);
  for (const TokenId id : spec.info.prefix) limit = std::max(limit, id + 1);
  for (const TokenId id : spec.info.suffix) limit = std::max(limit, id + 1);
  return limit;
}

}  // namespace

ByteLevelSpec read_tokenizer_json(TokenizerFiles files) {
  simdjson::dom::parser parser;
  const Value root = parse(parser, files);
  const auto unsupported = [&files](const std::string& part) {
    return UnsupportedTokenizer(files.name + " has " + part + ", which is not native in tokenmill");
  };
  ByteLevelSpec spec;
  try {
    check_plain_bpe(root["model"]);
    read_pipeline(root, spec);
    spec.bpe = read_bpe(root["model"]);
    read_added_tokens(root, spec);
    spec.info.fingerprint = fingerprint_of(root);
  } catch (const UnsupportedTokenizer& part) {
    throw unsupported(part.what());
  } catch (const simdjson::simdjson_error&) {
    throw unsupported("a missing setting, or one of an unexpected type");
  }
  spec.info.vocab_size = id_limit(spec);
  spec.info.files = std::move(files);
  return spec;
}

std::string vocabulary_fingerprint(const TokenizerFiles& files) {
  simdjson::dom::parser parser;
  try {
    return fingerprint_of(parse(parser, files));
  } catch (const simdjson::simdjson_error& error) {
    throw Error(files.name + ": its vocabulary is damaged (" + error.what() + "); fetch it again");
  }
}

}  // namespace tokenmill
