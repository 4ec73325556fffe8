#include "tokenizer/words/unigram.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tokenizer/replace.h"
#include "tokenizer/words/lattice.h"
#include "tokenizer/words/unigram_scores.h"

namespace tokenmill {
namespace {

constexpr double kUnknownPenalty = 10;
// About as many as stay in the CPU's cache.
constexpr std::uint32_t kPlacesAtOnce = 1000;

struct Unigram {
  TokenTrie trie;
  std::vector<double> scores;  // By id, and last that of a character that is no token.
  TokenId unknown;
  std::string mark;
  std::array<TokenId, 256> byte_tokens;  // All kNoToken without byte_fallback.
};

class UnigramSegmenter final : public Segmenter {
 public:
  explicit UnigramSegmenter(std::shared_ptr<const Unigram> model)
      : model_(std::move(model)), lattice_(model_->trie, model_->scores) {}

  void segment(std::span<NewPiece> words, Buffer<TokenId>& ids,
               Buffer<ByteRange>* ranges) override {
    while (!words.empty()) {
      lattice_.clear();
      std::size_t count = 0;
      for (std::uint32_t end = 0; count < words.size() && end < kPlacesAtOnce; ++count) {
        words[count].first = end = lattice_.add(words[count].text);
      }
      lattice_.find_best_paths();
      for (NewPiece& word : words.first(count)) write(word, ids, ranges);
      words = words.subspan(count);
    }
  }

 private:
  struct Token {
    TokenId id;
    ByteRange range;
  };

  // Until now, `word.first` is the place of its end.
  void write(NewPiece& word, Buffer<TokenId>& ids, Buffer<ByteRange>* ranges) {
    read_path(word.text, word.first);
    word.first = ids.size();
    word.count = reversed_.size();
    for (const Token* token = reversed_.end(); token != reversed_.begin();) {
      --token;
      ids.push_back(token->id);
      if (ranges != nullptr) ranges->push_back(token->range);
    }
  }

  void read_path(std::string_view word, std::uint32_t end) {
    const auto is_unknown = [this](std::uint32_t place) {
      const TokenId id = lattice_.way_to(place).id;
      return id == model_->unknown || id == model_->scores.size() - 1;
    };
    reversed_.clear();
    while (lattice_.offset_of(end) != 0) {
      std::uint32_t begin = lattice_.way_to(end).from;
      if (is_unknown(end)) {
        while (lattice_.offset_of(begin) != 0 && is_unknown(begin)) {
          begin = lattice_.way_to(begin).from;
        }
        add_unknown_run(word, {lattice_.offset_of(begin), lattice_.offset_of(end)});
      } else {
        reversed_.push_back(
            {lattice_.way_to(end).id, {lattice_.offset_of(begin), lattice_.offset_of(end)}});
      }
      end = begin;
    }
  }

  // It is the token that it happens to spell, or else its bytes, or else one unknown token.
  void add_unknown_run(std::string_view word, ByteRange range) {
    const std::string_view run = word.substr(range.begin, range.end - range.begin);
    if (const TokenTrie::Cursor found = model_->trie.after(run); found.at_token()) {
      reversed_.push_back({found.id, range});
      return;
    }
    const std::size_t before = reversed_.size();
    bytes_.clear();
    append_replaced(run, " ", model_->mark, bytes_);
    std::ranges::reverse(bytes_);
    for (const char byte : bytes_) {
      const TokenId id = model_->byte_tokens[static_cast<std::uint8_t>(byte)];
      if (id == kNoToken) {
        reversed_.resize(before);
        reversed_.push_back({model_->unknown, range});
        return;
      }
      reversed_.push_back({id, range});
    }
  }

  std::shared_ptr<const Unigram> model_;
  Lattice lattice_;
  Buffer<Token> reversed_;
  std::string bytes_;
};

std::array<TokenId, 256> byte_tokens_of(json::Value stored, const Vocabulary& vocabulary) {
  std::array<TokenId, 256> tokens{};
  tokens.fill(kNoToken);
  if (!json::flag(stored, "byte_fallback")) return tokens;
  for (std::size_t byte = 0; byte < tokens.size(); ++byte) {
    tokens[byte] = vocabulary.find_fallback_byte(byte);
  }
  return tokens;
}

}  // namespace

Segmentation read_unigram(const TokenizerSource& source, const WordRules& rules) {
  const json::Value stored = source.root["model"];
  std::vector<double> scores = read_unigram_scores(source.files.json);
  Vocabulary vocabulary = read_vocabulary(stored["vocab"], Spelling::kPlain);
  if (vocabulary.id_limit() != scores.size()) throw UnsupportedTokenizer("two vocabularies");

  const auto unknown = json::member(stored, "unk_id");
  if (!unknown || unknown->get_uint64().value() >= scores.size()) {
    throw UnsupportedTokenizer("a Unigram model with no unknown token");
  }
  scores.push_back(*std::ranges::min_element(scores) - kUnknownPenalty);
  const auto model = std::make_shared<const Unigram>(
      Unigram{TokenTrie(vocabulary, rules), std::move(scores),
              static_cast<TokenId>(unknown->get_uint64().value()), rules.metaspace.replacement,
              byte_tokens_of(stored, vocabulary)});
  return {std::move(vocabulary), [model] { return std::make_unique<UnigramSegmenter>(model); }};
}

}  // namespace tokenmill
