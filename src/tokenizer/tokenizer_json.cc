#include "tokenizer/tokenizer_json.h"

#include <set>

#include "base/meanwhile.h"
#include "tokenizer/bpe/byte_level_model.h"
#include "tokenizer/bpe/sentencepiece_model.h"
#include "tokenizer/fingerprint.h"
#include "tokenizer/native_model.h"
#include "tokenizer/pipeline_json.h"
#include "tokenizer/words/unigram.h"
#include "tokenizer/words/word_model.h"
#include "tokenizer/words/word_piece.h"

namespace tokenmill {
namespace {

using json::Value;

Value parse(simdjson::dom::document& document, const TokenizerFiles& files) {
  simdjson::dom::parser parser;  // Its index, half the size of the file, is soon freed.
  Value root;
  static_assert(SharedText::kPadding >= simdjson::SIMDJSON_PADDING);
  const std::string_view text = files.json.view();
  if (const auto error =
          parser.parse_into_document(document, text.data(), text.size(), false).get(root)) {
    if (text.starts_with("version https://git-lfs")) {
      throw Error(files.name + ": a Git LFS pointer, not the tokenizer; run git lfs pull");
    }
    const bool is_other_file = !text.empty() && !text.starts_with('{');
    throw Error(files.name + ": not a tokenizer.json, or a damaged one (" +
                simdjson::error_message(error) + "); " +
                (is_other_file ? "pass the model's tokenizer.json, which transformers' "
                                 "save_pretrained writes"
                               : "fetch it again"));
  }
  if (!json::member(root, "model") || !json::member(root["model"], "vocab")) {
    throw Error(files.name + R"(: it has no "model" with a "vocab"; pass the tokenizer.json)");
  }
  return root;
}

// simdjson takes the first of two equal keys, and `tokenizers` the last. The parser limits the
// depth.
void refuse_repeated_keys(Value value) {
  if (value.is_array()) {
    for (const Value item : simdjson::dom::array(value)) refuse_repeated_keys(item);
  }
  if (!value.is_object()) return;
  std::set<std::string_view> seen;
  for (const auto [key, member] : simdjson::dom::object(value)) {
    if (!seen.insert(key).second) throw UnsupportedTokenizer("a setting that is given twice");
    if (key != "vocab" && key != "merges") refuse_repeated_keys(member);
  }
}

// Older files name no type.
std::string_view model_type(Value model) {
  if (json::member(model, "type")) return type_of(model);
  if (json::member(model, "merges")) return "BPE";
  if (model["vocab"].is_array()) return "Unigram";
  return json::member(model, "continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

std::shared_ptr<const NativeModel> model_of(const TokenizerSource& source) {
  const std::string_view type = model_type(source.root["model"]);
  if (type == "BPE") {
    const std::vector<Value> stages = pre_tokenizers_of(source.root);
    if (!stages.empty() && type_of(stages.back()) == "ByteLevel") return byte_level_model(source);
    return sentencepiece_model(source);
  }
  if (type == "WordPiece") return word_model(source, read_word_piece);
  if (type == "Unigram") return word_model(source, read_unigram);
  throw UnsupportedTokenizer("a \"" + std::string(type) + "\" model");
}

}  // namespace

std::shared_ptr<const NativeModel> load_native_model(const TokenizerFiles& files,
                                                     const EncoderTuning& tuning) {
  simdjson::dom::document document;
  const Value root = parse(document, files);
  const auto unsupported = [&files](const std::string& part) {
    return UnsupportedTokenizer(files.name + " has " + part + ", which is not native in tokenmill");
  };
  try {
    refuse_repeated_keys(root);
    const bool large = files.json.view().size() > std::size_t{1} << 20;
    return model_of(
        {root, files, tuning, meanwhile(large, [root] { return fingerprint_of(root); })});
  } catch (const UnsupportedTokenizer& part) {
    throw unsupported(part.what());
  } catch (const simdjson::simdjson_error&) {
    throw unsupported("a missing setting, or one of an unexpected type");
  }
}

std::string vocabulary_fingerprint(const TokenizerFiles& files) {
  simdjson::dom::document document;
  try {
    return fingerprint_of(parse(document, files));
  } catch (const simdjson::simdjson_error& error) {
    throw Error(files.name + ": its vocabulary is damaged (" + error.what() + "); fetch it again");
  }
}

}  // namespace tokenmill
