#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <set>

#include "simd/kernels.h"
#include "tokenizer/added_tokens.h"
#include "tokenizer/decoders.h"
#include "tokenizer/json.h"
#include "tokenizer/model.h"
#include "tokenizer/vocabulary.h"

namespace tokenmill {

// These change the speed and never the ids, which tests check by making them tiny.
struct EncoderTuning {
  const simd::Kernels* kernels = &simd::active();
  std::size_t window_bytes = std::size_t{16} << 10;
  std::size_t cache_bytes = std::size_t{24} << 20;
};

// A parsed tokenizer.json. It lasts only while a model is being made.
struct TokenizerSource {
  json::Value root;
  const TokenizerFiles& files;
  const EncoderTuning& tuning;
  std::shared_future<std::string> fingerprint;
};

// What every native family has: a vocabulary, added tokens, a post-processor and decoders.
class NativeModel : public TokenizerModel {
 public:
  [[nodiscard]] const TokenizerInfo& info() const final { return info_; }
  [[nodiscard]] std::unique_ptr<Encoder> new_encoder() const final {
    return new_tuned_encoder(tuning_);
  }
  [[nodiscard]] virtual std::unique_ptr<Encoder> new_tuned_encoder(
      const EncoderTuning& tuning) const = 0;
  [[nodiscard]] std::string decode(std::span<const TokenId> ids,
                                   bool skip_special_tokens) const final;
  [[nodiscard]] std::optional<TokenId> token_to_id(std::string_view token) const final;
  [[nodiscard]] std::optional<std::string> id_to_token(TokenId id) const final;

  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  // Whether it is an added token that takes the white space beside it, once text is normalized.
  [[nodiscard]] bool takes_white_space(TokenId id) const { return stripping_.contains(id); }
  // The added tokens that are looked for before normalizing, and after it.
  [[nodiscard]] const AddedTokenMatcher& raw_tokens() const { return raw_tokens_; }
  [[nodiscard]] const AddedTokenMatcher& normalized_tokens() const { return normalized_tokens_; }

 protected:
  using Normalize = std::function<std::string(std::string_view)>;

  // `normalize` is applied to the added tokens that ask for it, here and never later.
  NativeModel(const TokenizerSource& source, Vocabulary vocabulary, const Normalize& normalize);

 private:
  std::vector<AddedToken> read_added_tokens(json::Value root, const Normalize& normalize);

  TokenizerInfo info_;
  EncoderTuning tuning_;
  Vocabulary vocabulary_;
  Decoders decoders_;
  std::map<std::string, AddedToken, std::less<>> added_by_listing_;  // As the file lists them.
  std::map<TokenId, std::string> added_by_id_;
  std::set<TokenId> stripping_;
  AddedTokenMatcher raw_tokens_;
  AddedTokenMatcher normalized_tokens_;
};

// Throws UnsupportedTokenizer, naming the part, for all that can't be matched exactly, and Error
// for what is no tokenizer.json at all.
std::shared_ptr<const NativeModel> load_native_model(const TokenizerFiles& files,
                                                     const EncoderTuning& tuning = {});

}  // namespace tokenmill
