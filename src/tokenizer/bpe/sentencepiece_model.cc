#include "tokenizer/bpe/sentencepiece_model.h"

#include "base/utf8.h"
#include "tokenizer/bpe/bpe_json.h"
#include "tokenizer/bpe/bpe_merger.h"
#include "tokenizer/bpe/seam_window.h"
#include "tokenizer/native_encoder.h"
#include "tokenizer/pipeline_json.h"
#include "tokenizer/replace.h"

namespace tokenmill {
namespace {

// Older files mark blanks in the normalizer, and newer ones in a Metaspace pre-tokenizer.
struct Marking {
  bool normalizer_prepends = false;
  bool normalizer_replaces = false;
  Prepend prepend = Prepend::kNever;
  bool split = false;

  void normalize(std::string_view raw, std::string& out) const {
    out = normalizer_prepends ? kSpaceMark : "";
    append_replaced(raw, " ", normalizer_replaces ? kSpaceMark : " ", out);
  }
};

bool looks_for_blank(json::Value stage) {
  return json::member(stage["pattern"], "String") && json::text(stage["pattern"], "String") == " ";
}

Marking read_marking(json::Value root) {
  Marking marking;
  for (const json::Value stage : normalizers_of(root)) {
    if (type_of(stage) == "Prepend" && json::text(stage, "prepend") == kSpaceMark &&
        !marking.normalizer_prepends) {
      marking.normalizer_prepends = true;
    } else if (type_of(stage) == "Replace" && looks_for_blank(stage) &&
               json::text(stage, "content") == kSpaceMark) {
      marking.normalizer_replaces = true;
    } else {
      refuse(stage, "normalizer");
    }
  }
  bool has_metaspace = false;
  for (const json::Value stage : pre_tokenizers_of(root)) {
    // Gemma splits at blanks when none is left.
    if (type_of(stage) == "Split" && marking.normalizer_replaces && looks_for_blank(stage) &&
        !json::flag(stage, "invert")) {
      continue;
    }
    if (type_of(stage) != "Metaspace" || std::exchange(has_metaspace, true) ||
        marking.normalizer_prepends || json::text(stage, "replacement") != kSpaceMark) {
      refuse(stage, "pre-tokenizer");
    }
    const Metaspace metaspace = read_metaspace(stage);
    marking.prepend = metaspace.prepend;
    marking.split = metaspace.split;
  }
  if (!marking.normalizer_replaces && !has_metaspace) {
    throw UnsupportedTokenizer("a BPE model that is neither byte-level nor SentencePiece's");
  }
  return marking;
}

class SentencePieceModel final : public NativeModel {
 public:
  SentencePieceModel(const TokenizerSource& source, const Marking& marking, BpeSpec spec)
      : NativeModel(source, std::move(spec.vocabulary),
                    [&marking](std::string_view token) {
                      std::string normal;
                      marking.normalize(token, normal);
                      return normal;
                    }),
        marking_(marking),
        bpe_(vocabulary(), spec.merges, false),
        seams_(vocabulary(), spec.merges, marking.split) {}

  [[nodiscard]] std::unique_ptr<Encoder> new_tuned_encoder(
      const EncoderTuning& tuning) const override;

 private:
  friend class SentencePieceEncoder;

  Marking marking_;
  Bpe bpe_;
  Seams seams_;
};

class SentencePieceEncoder final : public NativeEncoder {
 public:
  SentencePieceEncoder(const SentencePieceModel& model, const EncoderTuning& tuning)
      : NativeEncoder(model),
        model_(model),
        marking_(model.marking_),
        merger_(model.bpe_),
        pieces_(merger_, model.info().vocab_size, tuning.cache_bytes),
        window_(model.seams_, pieces_, tuning.window_bytes) {}

 protected:
  // The window takes a blank for a mark, so normalizing shows only to added tokens.
  void encode_text(std::string_view text, bool parse_special, Buffer<TokenId>& ids) override {
    if (!model_.normalized_tokens().empty()) {
      NativeEncoder::encode_text(text, parse_special, ids);
      return;
    }
    window_.clear();
    const auto on_text = [&](std::string_view raw) {
      if (marking_.normalizer_prepends || is_prefixed(raw, raw.data() == text.data())) {
        window_.add_text(" ", ids);
      }
      window_.add_text(raw, ids);
    };
    model_.raw_tokens().split(text, parse_special, on_text,
                              [&](TokenId id) { window_.add_token(id, ids); });
    window_.finish(ids);
  }

  PieceEncoder& pieces() override { return pieces_; }

  std::string_view normalize(std::string_view raw) override {
    marking_.normalize(raw, normalized_);
    return normalized_;
  }

  void align(std::string_view raw, std::vector<ByteRange>& origins) override {
    origins.assign(marking_.normalizer_prepends ? kSpaceMark.size() : 0, {0, utf8::length(raw[0])});
    for (std::uint32_t at = 0; at < raw.size(); at += utf8::length(raw[at])) {
      const unsigned length = utf8::length(raw[at]);
      const bool marked = raw[at] == ' ' && marking_.normalizer_replaces;
      origins.insert(origins.end(), marked ? kSpaceMark.size() : length, {at, at + length});
    }
  }

  void encode_plain(std::string_view plain, bool first, Buffer<TokenId>& ids) override {
    window_.clear();
    if (is_prefixed(plain, first)) window_.add_text(" ", ids);
    window_.add_text(plain, ids);
    window_.finish(ids);
  }

  void locate_plain(std::string_view plain, bool first, Buffer<TokenId>& ids,
                    Buffer<ByteRange>& ranges) override {
    const std::size_t before = ids.size();
    encode_plain(plain, first, ids);
    pieces_.settle(ids);
    bool prefixed = is_prefixed(plain, first);
    std::uint32_t at = 0;
    for (const TokenId id : std::span(ids).subspan(before)) {
      const std::uint32_t begin = at;
      // A fallback byte's token is spelled <0x0A>, say.
      if (!prefixed && id == model_.bpe_.symbols.token_of(plain[at]) && plain[at] != ' ') {
        ++at;
      } else {
        for (const char byte : model_.vocabulary().bytes(id)) {
          if (std::exchange(prefixed, false)) continue;
          at += byte == ' ' && plain[at] != ' ' ? kSpaceMark.size() : 1;
        }
      }
      // A mark that was put in front stands for the first character.
      ranges.push_back({begin, at != 0 ? at : utf8::length(plain[0])});
    }
  }

 private:
  [[nodiscard]] bool is_prefixed(std::string_view plain, bool first) const {
    return (marking_.prepend == Prepend::kAlways ||
            (marking_.prepend == Prepend::kFirst && first)) &&
           plain[0] != ' ' && !plain.starts_with(kSpaceMark);
  }

  const SentencePieceModel& model_;
  Marking marking_;
  BpeMerger merger_;
  PieceEncoder pieces_;
  SeamWindow window_;
  std::string normalized_;
};

std::unique_ptr<Encoder> SentencePieceModel::new_tuned_encoder(const EncoderTuning& tuning) const {
  return std::make_unique<SentencePieceEncoder>(*this, tuning);
}

}  // namespace

std::shared_ptr<const NativeModel> sentencepiece_model(const TokenizerSource& source) {
  const Marking marking = read_marking(source.root);
  const json::Value model = source.root["model"];
  if (!json::flag(model, "byte_fallback") || json::flag(model, "ignore_merges")) {
    throw UnsupportedTokenizer("SentencePiece's BPE without byte_fallback, or with ignore_merges");
  }
  return std::make_shared<SentencePieceModel>(source, marking,
                                              read_bpe(model, Spelling::kSpaceMark));
}

}  // namespace tokenmill
