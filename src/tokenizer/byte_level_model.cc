#include "tokenizer/byte_level_model.h"

#include "base/utf8.h"
#include "tokenizer/bpe/byte_alphabet.h"
#include "tokenizer/bpe/piece_encoder.h"
#include "unicode/nfc.h"

namespace tokenmill {

class ByteLevelEncoder final : public Encoder {
 public:
  ByteLevelEncoder(const ByteLevelModel& model, const EncoderTuning& tuning)
      : model_(model),
        splitter_(make_splitter(model.split_steps_, *tuning.kernels, tuning.window_bytes)),
        pieces_(model.bpe_, tuning.cache_bytes) {}

  void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
              std::optional<TokenId> eos, Buffer<TokenId>& ids,
              std::vector<std::uint64_t>& offsets) override {
    for (const std::string_view text : texts) {
      const std::size_t first = ids.size();
      if (options.add_special_tokens) ids.append(model_.info_.prefix);
      encode_text(text, options.parse_special_tokens, ids);
      if (options.add_special_tokens) ids.append(model_.info_.suffix);
      end_text(first, eos, ids, offsets);
    }
  }

 private:
  void encode_text(std::string_view text, bool parse_special, Buffer<TokenId>& ids) {
    const auto on_token = [&ids](TokenId id) { ids.push_back(id); };
    const auto on_normalized = [&](std::string_view plain) { encode_plain(plain, ids); };
    const auto on_raw = [&](std::string_view raw) {
      model_.normalized_tokens_.split(model_.nfc_ ? unicode::to_nfc(raw, normalized_) : raw,
                                      parse_special, on_normalized, on_token);
    };
    model_.raw_tokens_.split(text, parse_special, on_raw, on_token);
  }

  void encode_plain(std::string_view text, Buffer<TokenId>& ids) {
    if (model_.add_prefix_space_ && text[0] != ' ') text = prefixed_.assign(1, ' ').append(text);
    if (model_.byte_for_byte_) {
      TokenId* out = ids.room_for(text.size());
      for (const char byte : text) *out++ = model_.bpe_.merges.token_of(byte);
      ids.set_end(out);
      return;
    }
    while (!text.empty()) pieces_.encode(splitter_->next(text), ids);
  }

  const ByteLevelModel& model_;
  std::unique_ptr<Splitter> splitter_;
  PieceEncoder pieces_;
  std::string normalized_;
  std::string prefixed_;
};

ByteLevelModel::ByteLevelModel(ByteLevelSpec spec, const EncoderTuning& tuning)
    : info_(std::move(spec.info)),
      tuning_(tuning),
      raw_tokens_(spec.added_tokens, false),
      normalized_tokens_(spec.added_tokens, true),
      nfc_(spec.nfc),
      add_prefix_space_(spec.add_prefix_space),
      split_steps_(std::move(spec.split_steps)),
      byte_for_byte_(split_steps_.empty() && spec.bpe.merges.empty() && !spec.bpe.ignore_merges &&
                     !lacks_utf8_bytes(spec.bpe.vocabulary)),
      bpe_(std::move(spec.bpe)) {
  for (const AddedToken& token : spec.added_tokens) added_by_id_.emplace(token.id, token);
}

std::unique_ptr<Encoder> ByteLevelModel::new_encoder() const { return new_encoder(tuning_); }

std::unique_ptr<Encoder> ByteLevelModel::new_encoder(const EncoderTuning& tuning) const {
  return std::make_unique<ByteLevelEncoder>(*this, tuning);
}

std::string ByteLevelModel::decode(std::span<const TokenId> ids, bool skip_special_tokens) const {
  std::string bytes;
  for (const TokenId id : ids) {
    const auto added = added_by_id_.find(id);
    if (added != added_by_id_.end() && added->second.special && skip_special_tokens) continue;
    if (const std::string_view merged = bpe_.vocabulary.bytes(id); !merged.empty()) {
      bytes += merged;
    } else if (const auto token = id_to_token(id)) {
      if (!byte_alphabet::append_bytes(*token, bytes)) bytes += *token;
    }
  }
  return utf8::repaired(bytes);
}

std::optional<TokenId> ByteLevelModel::token_to_id(std::string_view token) const {
  if (!utf8::is_valid(token)) return std::nullopt;
  if (const TokenId id = bpe_.vocabulary.find_spelling(token); id != kNoToken) return id;
  for (const auto& [id, added] : added_by_id_) {
    if (added.content == token) return id;
  }
  return std::nullopt;
}

std::optional<std::string> ByteLevelModel::id_to_token(TokenId id) const {
  const auto added = added_by_id_.find(id);
  return added != added_by_id_.end() ? added->second.content : bpe_.vocabulary.spelling(id);
}

}  // namespace tokenmill
