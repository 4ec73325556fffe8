#include "tokenizer/words/word_model.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "tokenizer/native_encoder.h"
#include "tokenizer/normalize/normalizer.h"
#include "tokenizer/pieces/piece_encoder.h"
#include "tokenizer/words/word_splitter.h"

namespace tokenmill {
namespace {

struct WordStages {
  std::vector<NormalizerStep> normalizer;
  WordRules rules;
  decltype(Segmentation::new_segmenter) new_segmenter{};
};

class WordEncoder final : public NativeEncoder {
 public:
  WordEncoder(const NativeModel& model, const WordStages& stages, const EncoderTuning& tuning)
      : NativeEncoder(model),
        rules_(stages.rules),
        normalizer_(stages.normalizer),
        splitter_(stages.rules, tuning.window_bytes),
        segmenter_(stages.new_segmenter()),
        pieces_(*segmenter_, model.vocabulary().id_limit(), tuning.cache_bytes) {}

 protected:
  PieceEncoder& pieces() override { return pieces_; }

  std::string_view normalize(std::string_view raw) override {
    raw_ = raw;
    return normalizer_.normalize(raw);
  }

  void align(std::string_view raw, std::vector<ByteRange>& origins) override {
    const std::span<const ByteRange> found = normalizer_.origins(raw);
    origins.assign(found.begin(), found.end());
  }

  void encode_plain(std::string_view plain, bool first, Buffer<TokenId>& ids) override {
    splitter_.split(plain, marked_bytes(first),
                    [this, &ids](const Pieces& words) { pieces_.add(words, ids); });
  }

  void locate_plain(std::string_view plain, bool first, Buffer<TokenId>& ids,
                    Buffer<ByteRange>& ranges) override {
    std::uint32_t at = 0;
    splitter_.split(plain, marked_bytes(first), [&](const Pieces& words) {
      words_.clear();
      word_ids_.clear();
      word_ranges_.clear();
      for (std::size_t i = 0; i < words.size(); ++i) words_.push_back({words[i], false, 0, 0});
      segmenter_->segment(words_, word_ids_, &word_ranges_);
      for (const NewPiece& word : words_) {
        at = trace(word.text, plain, at);
        ids.append({&word_ids_[word.first], word.count});
        for (const ByteRange range : std::span(&word_ranges_[word.first], word.count)) {
          ranges.push_back({word_origins_[range.begin].begin, word_origins_[range.end - 1].end});
        }
      }
    });
  }

 private:
  // Finds where each byte of the next word from `at` on comes from, and returns the word's end.
  std::uint32_t trace(std::string_view word, std::string_view plain, std::uint32_t at) {
    const auto has_role = [&](WordRules::Role role) {
      return (rules_.roles[utf8::decode(&plain[at]).code] & role) != 0;
    };
    while (has_role(WordRules::kDropped)) at += utf8::length(plain[at]);
    word_origins_.clear();
    while (word_origins_.size() < word.size()) {
      const char lead = word[word_origins_.size()];
      const ByteRange origin{at, at + utf8::length(plain[at])};
      word_origins_.insert(word_origins_.end(), utf8::length(lead), origin);
      const bool prepended = lead == ' ' && plain[at] != ' ' && !has_role(WordRules::kMark);
      if (!prepended) at = origin.end;
    }
    return at;
  }

  // "first" means a word that starts with something made of the text's first character.
  std::size_t marked_bytes(bool first) {
    if (rules_.metaspace.prepend == Prepend::kAlways) return SIZE_MAX;
    if (rules_.metaspace.prepend == Prepend::kNever || !first) return 0;
    const std::span<const ByteRange> origins = normalizer_.origins(raw_);
    return std::ranges::upper_bound(origins, 0U, {}, &ByteRange::begin) - origins.begin();
  }

  const WordRules& rules_;
  Normalizer normalizer_;
  WordSplitter splitter_;
  std::unique_ptr<Segmenter> segmenter_;
  PieceEncoder pieces_;
  std::string_view raw_;
  Buffer<NewPiece> words_;
  Buffer<TokenId> word_ids_;
  Buffer<ByteRange> word_ranges_;
  std::vector<ByteRange> word_origins_;
};

class WordModel final : public NativeModel {
 public:
  WordModel(const TokenizerSource& source, Vocabulary vocabulary, const Normalize& normalize,
            std::unique_ptr<const WordStages> stages)
      : NativeModel(source, std::move(vocabulary), normalize), stages_(std::move(stages)) {}

  [[nodiscard]] std::unique_ptr<Encoder> new_tuned_encoder(
      const EncoderTuning& tuning) const override {
    return std::make_unique<WordEncoder>(*this, *stages_, tuning);
  }

 private:
  std::unique_ptr<const WordStages> stages_;
};

}  // namespace

std::shared_ptr<const NativeModel> word_model(const TokenizerSource& source,
                                              SegmentationReader read_segmentation) {
  auto stages = std::make_unique<WordStages>(
      WordStages{read_normalizer_steps(source.root), WordRules(source.root)});
  Segmentation segmentation = read_segmentation(source, stages->rules);
  stages->new_segmenter = std::move(segmentation.new_segmenter);

  // Such a token may take only part of what the first character became, and leave the rest first.
  const bool hides_first =
      stages->rules.metaspace.prepend == Prepend::kFirst && !stages->normalizer.empty();
  Normalizer normalizer(stages->normalizer);
  const auto normalize = [&](std::string_view token) {
    if (hides_first) {
      throw UnsupportedTokenizer("normalized added tokens under prepend_scheme \"first\"");
    }
    return std::string(normalizer.normalize(token));
  };
  return std::make_shared<WordModel>(source, std::move(segmentation.vocabulary), normalize,
                                     std::move(stages));
}

}  // namespace tokenmill
