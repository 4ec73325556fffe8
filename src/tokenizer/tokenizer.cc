#include "tokenmill/tokenizer.h"

#include "tokenizer/encode_batch.h"
#include "tokenizer/encoder_pool.h"
#include "tokenizer/native_model.h"
#include "tokenizer/tokenizer_files.h"

namespace tokenmill {

Tokenizer::Tokenizer(std::shared_ptr<const TokenizerModel> model)
    : model_(std::move(model)), encoders_(std::make_shared<EncoderPool>(model_)) {}

Tokenizer Tokenizer::load(const std::string& name) {
  const std::optional<TokenizerFiles> files = find_tokenizer_files(name);
  if (!files) {
    throw Error(name + ": no such file or folder, and not in the Hugging Face cache; fetch it " +
                "with: hf download " + hub_id(name).value_or(name) +
                " tokenizer.json tokenizer_config.json");
  }
  return Tokenizer(load_native_model(*files));
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return encode_batch({&text, 1}, options, 1).ids;
}

TokenBatch Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                   const EncodeOptions& options, unsigned workers) const {
  return tokenmill::encode_batch(*encoders_, texts, options, workers);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skip_special_tokens) const {
  return model_->decode(ids, skip_special_tokens);
}

std::optional<TokenId> Tokenizer::token_to_id(std::string_view token) const {
  return model_->token_to_id(token);
}

std::optional<std::string> Tokenizer::id_to_token(TokenId id) const {
  return model_->id_to_token(id);
}

std::size_t Tokenizer::vocab_size() const { return model_->info().vocab_size; }

}  // namespace tokenmill
