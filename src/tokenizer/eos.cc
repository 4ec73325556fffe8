#include "tokenizer/eos.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "base/quoting.h"

namespace tokenmill {
namespace {

constexpr std::array<std::string_view, 6> kEndOfTextTokens{
    "<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "<eos>", "</s>", "<|eos|>"};
constexpr std::array<std::string_view, 9> kTurnMarkers{
    "<|im_end|>", "<|eot_id|>", "<|eom_id|>",           "<|eot|>", "<end_of_turn>", "<|return|>",
    "<|end|>",    "<|EOT|>",    "<|END_OF_TURN_TOKEN|>"};

std::optional<std::string> configured_eos(const TokenizerFiles& files) {
  if (files.config.empty()) return std::nullopt;
  try {
    // On demand, since the DOM parser refuses the 31 digits that stand for no model_max_length.
    simdjson::ondemand::parser parser;
    const simdjson::padded_string padded(files.config);
    simdjson::ondemand::document config = parser.iterate(padded);
    auto token = config["eos_token"];
    if (token.error() == simdjson::NO_SUCH_FIELD) return std::nullopt;
    const simdjson::ondemand::json_type type = token.type();
    if (type == simdjson::ondemand::json_type::null) return std::nullopt;
    const bool is_object = type == simdjson::ondemand::json_type::object;
    return std::string((is_object ? token["content"] : token).get_string().value());
  } catch (const simdjson::simdjson_error& error) {
    throw Error(files.name + ": its tokenizer_config.json is damaged (" + error.what() +
                "); fetch it again, or pass --eos TOKEN");
  }
}

// Those in the vocabulary that stand for a marker: Qwen also has "</s>" as a mere piece of HTML.
std::vector<std::string> end_of_text_tokens(const TokenizerModel& model) {
  std::vector<std::string> listed;
  std::vector<std::string> special;
  for (const std::string_view token : kEndOfTextTokens) {
    if (const auto id = model.token_to_id(token)) {
      listed.emplace_back(token);
      if (model.decode({&*id, 1}, true).empty()) special.emplace_back(token);
    }
  }
  return special.empty() ? listed : special;
}

std::string advice(const std::vector<std::string>& candidates) {
  std::string flags;
  for (const std::string& token : candidates) {
    flags += (flags.empty() ? "--eos '" : " or --eos '") + token + "'";
  }
  return flags.empty() ? "--eos TOKEN" : flags;
}

}  // namespace

EosChoice choose_eos(const TokenizerModel& model, const std::string& wanted) {
  if (wanted == "none") return {};
  const TokenizerInfo& info = model.info();
  const std::vector<std::string> candidates = end_of_text_tokens(model);
  const auto token = wanted.empty() ? configured_eos(info.files) : wanted;

  if (!token) {
    if (candidates.size() == 1) return {model.token_to_id(candidates[0]), ""};
    if (!info.suffix.empty()) return {};
    throw UsageError(info.files.name + ": cannot tell which token ends a document; pass " +
                     advice(candidates) + ", or --eos none");
  }
  EosChoice choice{model.token_to_id(*token), ""};
  if (!choice.id) {
    throw UsageError(info.files.name + ": it has no token '" + printable(*token) +
                     "' to use as EOS; spell it as tokenizer.json does, or pass " +
                     advice(candidates) + ", or --eos none");
  }
  if (wanted.empty() && std::ranges::count(kTurnMarkers, *token) != 0) {
    choice.warning = "the tokenizer's EOS, " + *token +
                     ", ends a chat turn; for pretraining you likely want " + advice(candidates);
  }
  return choice;
}

}  // namespace tokenmill
