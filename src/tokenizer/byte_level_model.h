#pragma once

#include <map>
#include <memory>

#include "simd/kernels.h"
#include "tokenizer/bpe/bpe.h"
#include "tokenizer/model.h"
#include "tokenizer/tokenizer_json.h"

namespace tokenmill {

// These change the speed and never the ids, which tests check by making them tiny.
struct EncoderTuning {
  const simd::Kernels* kernels = &simd::active();
  std::size_t window_bytes = std::size_t{16} << 10;
  std::size_t cache_bytes = std::size_t{24} << 20;
};

// The native tokenizer: added tokens, NFC, splitting, byte-level BPE.
class ByteLevelModel final : public TokenizerModel {
 public:
  explicit ByteLevelModel(ByteLevelSpec spec, const EncoderTuning& tuning = {});

  [[nodiscard]] const TokenizerInfo& info() const override { return info_; }
  [[nodiscard]] std::unique_ptr<Encoder> new_encoder() const override;
  [[nodiscard]] std::unique_ptr<Encoder> new_encoder(const EncoderTuning& tuning) const;
  [[nodiscard]] std::string decode(std::span<const TokenId> ids,
                                   bool skip_special_tokens) const override;
  [[nodiscard]] std::optional<TokenId> token_to_id(std::string_view token) const override;
  [[nodiscard]] std::optional<std::string> id_to_token(TokenId id) const override;

 private:
  friend class ByteLevelEncoder;

  TokenizerInfo info_;
  EncoderTuning tuning_;
  AddedTokenMatcher raw_tokens_;
  AddedTokenMatcher normalized_tokens_;
  std::map<TokenId, AddedToken> added_by_id_;
  bool nfc_;
  bool add_prefix_space_;
  std::vector<SplitStep> split_steps_;
  // With no merges and nothing to remove, splitting changes nothing: each byte is its own token.
  bool byte_for_byte_;
  Bpe bpe_;
};

}  // namespace tokenmill
