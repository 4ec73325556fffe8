#include "tokenizer/byte_level_model.h"

#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/bpe/byte_alphabet.h"
#include "tokenizer/bpe/piece_encoder.h"
#include "unicode/nfc.h"
#include "unicode/nfc_origins.h"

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

  void encode_located(std::span<const MarkedText> texts, Buffer<TokenId>& ids,
                      Buffer<ByteRange>& ranges, std::vector<std::uint64_t>& offsets) override {
    if (token_sizes_.empty()) measure_tokens();
    for (const MarkedText& marked : texts) {
      model_.raw_tokens_.split_marked(
          marked,
          [&](std::string_view raw) {
            locate_raw(raw, range_in(marked.text, raw).begin, marked.literal, ids, ranges);
          },
          [&](TokenId id, std::string_view token) {
            ids.push_back(id);
            ranges.push_back(range_in(marked.text, token));
          });
      offsets.push_back(ids.size());
    }
  }

 private:
  static ByteRange range_in(std::string_view whole, std::string_view part) {
    const auto begin = static_cast<std::uint32_t>(part.data() - whole.data());
    return {begin, begin + static_cast<std::uint32_t>(part.size())};
  }

  // A table small enough to stay in the cache. A longer token only sends its text the slow way.
  void measure_tokens() {
    const Vocabulary& vocabulary = model_.bpe_.vocabulary;
    for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
      token_sizes_.push_back(std::min<std::size_t>(vocabulary.bytes(id).size(), UINT8_MAX));
    }
  }

  // `raw` starts at `start` in the text that `literal` and `ranges` are of.
  void locate_raw(std::string_view raw, std::uint32_t start, std::span<const ByteRange> literal,
                  Buffer<TokenId>& ids, Buffer<ByteRange>& ranges) {
    const std::string_view normal = model_.nfc_ ? unicode::to_nfc(raw, normalized_) : raw;
    const bool changed = normal.data() != raw.data();
    if (changed) unicode::find_nfc_origins(raw, origins_);
    const auto to_normal = [&](std::uint32_t offset) {
      offset = std::clamp<std::uint32_t>(offset, start, start + raw.size()) - start;
      if (!changed) return offset;
      return static_cast<std::uint32_t>(std::ranges::lower_bound(origins_, offset) -
                                        origins_.begin());
    };
    literal_.clear();
    for (auto range = std::ranges::upper_bound(literal, start, {}, &ByteRange::end);
         range != literal.end() && range->begin < start + raw.size(); ++range) {
      literal_.push_back({to_normal(range->begin), to_normal(range->end)});
    }

    const std::size_t first = ranges.size();
    model_.normalized_tokens_.split_marked(
        {normal, literal_},
        [&](std::string_view plain) { locate_plain(plain, range_in(normal, plain), ids, ranges); },
        [&](TokenId id, std::string_view token) {
          ids.push_back(id);
          ranges.push_back(range_in(normal, token));
        });
    for (ByteRange& range : std::span(ranges).subspan(first)) {
      if (changed) range = {origins_[range.begin], origins_[range.end]};
      range = {start + range.begin, start + range.end};
    }
  }

  void locate_plain(std::string_view plain, ByteRange whole, Buffer<TokenId>& ids,
                    Buffer<ByteRange>& ranges) {
    const std::size_t first = ids.size();
    encode_plain(plain, ids);
    const std::span<const TokenId> added = std::span(ids).subspan(first);
    ByteRange* const out = ranges.room_for(added.size());
    ranges.set_end(out + added.size());
    const Vocabulary& vocabulary = model_.bpe_.vocabulary;
    bool prefixed = model_.add_prefix_space_ && plain[0] != ' ';
    std::uint32_t at = whole.begin;
    for (std::size_t i = 0; i < added.size(); ++i) {
      out[i].begin = at;
      out[i].end = at += token_sizes_[added[i]];
    }
    if (!prefixed && at == whole.end) return;

    // A space was put in front, or bytes that the vocabulary lacks were left out.
    at = 0;
    for (std::size_t i = 0; i < added.size(); ++i) {
      out[i].begin = whole.begin + at;
      for (const char byte : vocabulary.bytes(added[i])) {
        if (std::exchange(prefixed, false) && byte == ' ') continue;
        at = std::min(plain.find(byte, at), plain.size() - 1) + 1;
      }
      out[i].end = whole.begin + at;
    }
  }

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
  std::vector<std::uint32_t> origins_;
  std::vector<ByteRange> literal_;
  std::vector<std::uint8_t> token_sizes_;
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
