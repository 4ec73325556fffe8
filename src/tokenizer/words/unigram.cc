#include "tokenizer/words/unigram.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/utf8.h"
#include "tokenizer/replace.h"
#include "tokenizer/words/token_trie.h"
#include "tokenizer/words/unigram_scores.h"

namespace tokenmill {
namespace {

constexpr double kUnknownPenalty = 10;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

struct Unigram {
  TokenTrie trie;
  std::vector<double> scores;  // By id, and then kImpossible.
  TokenId unknown;
  double unknown_score;
  std::string mark;
  std::array<TokenId, 256> byte_tokens;  // All kNoToken without byte_fallback.
};

class UnigramSegmenter final : public Segmenter {
 public:
  explicit UnigramSegmenter(std::shared_ptr<const Unigram> model) : model_(std::move(model)) {}

  void segment(std::string_view word, Buffer<TokenId>& ids, Buffer<ByteRange>* ranges) override {
    read(word);
    find_best_paths();
    write(word, ids, ranges);
  }

 private:
  // The place before a character, with the best way to get there.
  struct Place {
    double score;
    std::uint32_t from;
    TokenId id;
    char32_t code;
    std::uint32_t offset;
  };
  struct Token {
    TokenId id;
    ByteRange range;
  };

  void read(std::string_view word) {
    places_.clear();
    Place* place = places_.room_for(word.size() + 1);
    for (std::uint32_t at = 0; at < word.size();) {
      const utf8::Char c = utf8::decode(&word[at]);
      *place++ = {kImpossible, 0, 0, c.code, at};
      at += c.length;
    }
    *place++ = {kImpossible, 0, 0, 0, static_cast<std::uint32_t>(word.size())};
    places_.set_end(place);
    places_[0].score = 0;
  }

  // Of equal ways, the one whose last token starts first stays. Rounding makes that depend on the
  // whole word so far, which is why a long word can't be cut into parts for the cache.
  void find_best_paths() {
    const Unigram& model = *model_;
    const auto no_score = static_cast<TokenId>(model.scores.size() - 1);
    Place* const places = places_.data();
    const auto last = static_cast<std::uint32_t>(places_.size() - 1);
    for (std::uint32_t from = 0; from < last; ++from) {
      const double so_far = places[from].score;
      const auto offer = [&](Place& place, TokenId id, double score) {
        if (so_far + score > place.score) {
          place.score = so_far + score;
          place.from = from;
          place.id = id;
        }
      };
      TokenTrie::Cursor cursor;
      const bool started = model.trie.step(cursor, places[from].code);
      if (started && cursor.id != kNoToken) {
        offer(places[from + 1], cursor.id, model.scores[cursor.id]);
      } else {
        offer(places[from + 1], model.unknown, model.unknown_score);
        if (!started) continue;
      }
      for (std::uint32_t at = from + 1; at < last && model.trie.step(cursor, places[at].code);) {
        offer(places[++at], cursor.id, model.scores[std::min(cursor.id, no_score)]);
      }
    }
  }

  void write(std::string_view word, Buffer<TokenId>& ids, Buffer<ByteRange>* ranges) {
    reversed_.clear();
    for (const Place* end = places_.end() - 1; end != places_.data();) {
      const Place* begin = &places_[end->from];
      if (end->id != model_->unknown) {
        reversed_.push_back({end->id, {begin->offset, end->offset}});
      } else {
        while (begin != places_.data() && begin->id == end->id) begin = &places_[begin->from];
        add_unknown_run(word, {begin->offset, end->offset});
      }
      end = begin;
    }
    for (const Token* token = reversed_.end(); token-- != reversed_.begin();) {
      ids.push_back(token->id);
      if (ranges != nullptr) ranges->push_back(token->range);
    }
  }

  // It is the token that it happens to spell, or else its bytes, or else one unknown token.
  void add_unknown_run(std::string_view word, ByteRange range) {
    const std::string_view run = word.substr(range.begin, range.end - range.begin);
    if (const TokenId id = model_->trie.after(run).id; id != kNoToken) {
      reversed_.push_back({id, range});
      return;
    }
    const std::size_t before = reversed_.size();
    bytes_.clear();
    append_replaced(run, " ", model_->mark, bytes_);
    for (auto byte = bytes_.rbegin(); byte != bytes_.rend(); ++byte) {
      const TokenId id = model_->byte_tokens[static_cast<std::uint8_t>(*byte)];
      if (id == kNoToken) {
        reversed_.resize(before);
        reversed_.push_back({model_->unknown, range});
        return;
      }
      reversed_.push_back({id, range});
    }
  }

  std::shared_ptr<const Unigram> model_;
  Buffer<Place> places_;
  Buffer<Token> reversed_;
  std::string bytes_;
};

std::array<TokenId, 256> byte_tokens_of(json::Value stored, const Vocabulary& vocabulary) {
  std::array<TokenId, 256> tokens{};
  tokens.fill(kNoToken);
  if (!json::flag(stored, "byte_fallback")) return tokens;
  constexpr std::string_view kHex = "0123456789ABCDEF";
  for (std::size_t byte = 0; byte < tokens.size(); ++byte) {
    tokens[byte] = vocabulary.find(std::string{'<', '0', 'x', kHex[byte / 16], kHex[byte % 16], '>'});
  }
  return tokens;
}

}  // namespace

Segmentation read_unigram(const TokenizerSource& source, const WordRules& rules) {
  const json::Value stored = source.root["model"];
  std::vector<double> scores = read_unigram_scores(source.files.json);
  const simdjson::dom::array rows = json::items(stored, "vocab");
  if (rows.size() != scores.size()) throw UnsupportedTokenizer("two vocabularies");
  Vocabulary vocabulary(rows.size(), Spelling::kPlain);
  for (const json::Value row : rows) vocabulary.add(row.at(0), vocabulary.token_count());

  const auto unknown = json::member(stored, "unk_id");
  if (!unknown || unknown->get_uint64().value() >= scores.size()) {
    throw UnsupportedTokenizer("a Unigram model with no unknown token");
  }
  const double unknown_score = *std::ranges::min_element(scores) - kUnknownPenalty;
  scores.push_back(kImpossible);
  const auto model = std::make_shared<const Unigram>(
      Unigram{TokenTrie(vocabulary, rules), std::move(scores),
              static_cast<TokenId>(unknown->get_uint64().value()), unknown_score,
              rules.metaspace.replacement, byte_tokens_of(stored, vocabulary)});
  return {std::move(vocabulary), [model] { return std::make_unique<UnigramSegmenter>(model); }};
}

}  // namespace tokenmill
