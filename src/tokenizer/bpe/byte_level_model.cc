#include "tokenizer/bpe/byte_level_model.h"

#include <algorithm>

#include "tokenizer/bpe/bpe_json.h"
#include "tokenizer/bpe/bpe_merger.h"
#include "tokenizer/native_encoder.h"
#include "tokenizer/pieces/piece_encoder.h"
#include "tokenizer/pipeline_json.h"
#include "tokenizer/split/split_json.h"
#include "unicode/nfc.h"
#include "unicode/nfc_origins.h"

namespace tokenmill {
namespace {

class ByteLevelModel final : public NativeModel {
 public:
  ByteLevelModel(const TokenizerSource& source, bool nfc, ByteLevelSplit split, BpeSpec spec)
      : NativeModel(source, std::move(spec.vocabulary),
                    [nfc](std::string_view token) {
                      std::string scratch;
                      return std::string(nfc ? unicode::to_nfc(token, scratch) : token);
                    }),
        nfc_(nfc),
        split_(std::move(split)),
        bpe_(vocabulary(), spec.merges, spec.ignore_merges),
        byte_for_byte_(split_.steps.empty() && spec.merges.empty() && !spec.ignore_merges &&
                       !bpe_.symbols.lacks_bytes()) {}

  [[nodiscard]] std::unique_ptr<Encoder> new_tuned_encoder(
      const EncoderTuning& tuning) const override;
  [[nodiscard]] ByteLevelParts parts() const { return {this, nfc_, &split_, &bpe_}; }

 private:
  friend class ByteLevelEncoder;

  bool nfc_;
  ByteLevelSplit split_;
  Bpe bpe_;
  // With no merges and nothing to remove, splitting changes nothing: each byte is its own token.
  bool byte_for_byte_;
};

class ByteLevelEncoder final : public NativeEncoder {
 public:
  ByteLevelEncoder(const ByteLevelModel& model, const EncoderTuning& tuning)
      : NativeEncoder(model),
        model_(model),
        splitter_(make_splitter(model.split_.steps, *tuning.kernels, tuning.window_bytes)),
        merger_(model.bpe_),
        pieces_(merger_, model.info().vocab_size, tuning.cache_bytes) {}

 protected:
  PieceEncoder& pieces() override { return pieces_; }

  std::string_view normalize(std::string_view raw) override {
    return model_.nfc_ ? unicode::to_nfc(raw, normalized_) : raw;
  }

  void align(std::string_view raw, std::vector<ByteRange>& origins) override {
    unicode::find_nfc_origins(raw, origins);
  }

  void encode_plain(std::string_view text, bool /*first*/, Buffer<TokenId>& ids) override {
    if (is_prefixed(text)) text = prefixed_.assign(1, ' ').append(text);
    if (model_.byte_for_byte_) {
      TokenId* out = ids.room_for(text.size());
      for (const char byte : text) *out++ = model_.bpe_.symbols.token_of(byte);
      ids.set_end(out);
      return;
    }
    while (!text.empty()) pieces_.add(splitter_->next(text), ids);
  }

  void locate_plain(std::string_view plain, bool first, Buffer<TokenId>& ids,
                    Buffer<ByteRange>& ranges) override {
    if (token_sizes_.empty()) measure_tokens();
    const std::size_t before = ids.size();
    encode_plain(plain, first, ids);
    pieces_.settle(ids);
    const std::span<const TokenId> added = std::span(ids).subspan(before);
    ByteRange* const out = ranges.room_for(added.size());
    ranges.set_end(out + added.size());
    std::uint32_t at = 0;
    for (std::size_t i = 0; i < added.size(); ++i) {
      out[i].begin = at;
      out[i].end = at += token_sizes_[added[i]];
    }
    if (is_prefixed(plain) || at != plain.size()) search_for_tokens(plain, added, out);
  }

 private:
  // For when a space was put in front, or the split or the vocabulary left bytes out.
  void search_for_tokens(std::string_view plain, std::span<const TokenId> ids, ByteRange* out) {
    bool prefixed = is_prefixed(plain);
    std::span<const std::string_view> parts = splitter_->last_sources();
    if (prefixed || parts.empty()) parts = {&plain, 1};
    std::string_view rest = parts[0];
    const auto find_next = [&](char byte) {
      while (rest.find(byte) == std::string_view::npos && parts.size() > 1) {
        parts = parts.subspan(1);
        rest = parts[0];
      }
      rest.remove_prefix(std::min(rest.find(byte), rest.size() - 1) + 1);
      return static_cast<std::uint32_t>(rest.data() - plain.data());
    };
    for (const TokenId id : ids) {
      std::string_view bytes = model_.vocabulary().bytes(id);
      if (std::exchange(prefixed, false) && bytes.starts_with(' ')) bytes.remove_prefix(1);
      ByteRange range{0, 1};  // That space alone belongs to the first character.
      for (std::size_t i = 0; i < bytes.size(); ++i) {
        range.end = find_next(bytes[i]);
        if (i == 0) range.begin = range.end - 1;
      }
      *out++ = range;
    }
  }

  [[nodiscard]] bool is_prefixed(std::string_view plain) const {
    return model_.split_.add_prefix_space && plain[0] != ' ';
  }

  // A table small enough to stay in the cache. A longer token only sends its text the slow way.
  void measure_tokens() {
    const Vocabulary& vocabulary = model_.vocabulary();
    for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
      token_sizes_.push_back(std::min<std::size_t>(vocabulary.bytes(id).size(), UINT8_MAX));
    }
  }

  const ByteLevelModel& model_;
  std::unique_ptr<Splitter> splitter_;
  BpeMerger merger_;
  PieceEncoder pieces_;
  std::string normalized_;
  std::string prefixed_;
  std::vector<std::uint8_t> token_sizes_;
};

std::unique_ptr<Encoder> ByteLevelModel::new_tuned_encoder(const EncoderTuning& tuning) const {
  return std::make_unique<ByteLevelEncoder>(*this, tuning);
}

}  // namespace

std::shared_ptr<const NativeModel> byte_level_model(const TokenizerSource& source) {
  ByteLevelSplit split = read_byte_level_split(pre_tokenizers_of(source.root));
  const std::vector<json::Value> normalizers = normalizers_of(source.root);
  for (const json::Value stage : normalizers) {
    if (type_of(stage) != "NFC") refuse(stage, "normalizer");
  }
  const json::Value model = source.root["model"];
  BpeSpec spec = read_bpe(model, Spelling::kByteLevel);
  if ((json::member(model, "unk_token") || json::flag(model, "byte_fallback")) &&
      lacks_utf8_bytes(spec.vocabulary)) {
    throw UnsupportedTokenizer("a stand-in for bytes that the vocabulary lacks");
  }
  return std::make_shared<ByteLevelModel>(source, !normalizers.empty(), std::move(split),
                                          std::move(spec));
}

std::optional<ByteLevelParts> byte_level_parts(const TokenizerModel& model) {
  const auto* const byte_level = dynamic_cast<const ByteLevelModel*>(&model);
  return byte_level != nullptr ? std::optional(byte_level->parts()) : std::nullopt;
}

}  // namespace tokenmill
