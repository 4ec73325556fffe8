#include "tokenizer/words/word_piece.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/utf8.h"
#include "tokenizer/words/token_trie.h"

namespace tokenmill {
namespace {

struct WordPiece {
  TokenTrie trie;
  // After the prefix of the tokens that go on with a word, if they have one.
  std::optional<TokenTrie::Cursor> continuing;
  TokenId unknown;
  std::uint64_t max_characters;
};

class WordPieceSegmenter final : public Segmenter {
 public:
  explicit WordPieceSegmenter(std::shared_ptr<const WordPiece> model) : model_(std::move(model)) {}

  void segment(std::span<NewPiece> words, Buffer<TokenId>& ids,
               Buffer<ByteRange>* ranges) override {
    for (NewPiece& word : words) {
      word.first = ids.size();
      if (is_too_long(word.text) || !take_longest_tokens(word.text, ids, ranges)) {
        ids.resize(word.first);
        ids.push_back(model_->unknown);
        if (ranges != nullptr) {
          ranges->resize(word.first);
          ranges->push_back({0, static_cast<std::uint32_t>(word.text.size())});
        }
      }
      word.count = ids.size() - word.first;
    }
  }

 private:
  [[nodiscard]] bool is_too_long(std::string_view word) const {
    return word.size() > model_->max_characters &&
           word.size() - std::ranges::count_if(word, utf8::is_continuation) >
               model_->max_characters;
  }

  bool take_longest_tokens(std::string_view word, Buffer<TokenId>& ids,
                           Buffer<ByteRange>* ranges) const {
    const TokenTrie& trie = model_->trie;
    const std::optional<TokenTrie::Cursor>& continuing = model_->continuing;
    for (std::uint32_t begin = 0, end = 0; begin < word.size(); begin = end) {
      utf8::Char c = utf8::decode(&word[begin]);
      const bool prefixed = begin != 0 && continuing;
      if (prefixed && !continuing->may_go_on(c.code)) return false;
      TokenTrie::Cursor cursor = prefixed ? trie.next(*continuing, c.code) : trie.first(c.code);
      TokenId longest = kNoToken;
      for (std::uint32_t at = begin + c.length;; at += c.length) {
        end = cursor.at_token() ? at : end;
        longest = cursor.at_token() ? cursor.id : longest;
        if (at == word.size()) break;
        c = utf8::decode(&word[at]);
        if (!cursor.may_go_on(c.code)) break;
        cursor = trie.next(cursor, c.code);
      }
      if (longest == kNoToken) return false;
      ids.push_back(longest);
      if (ranges != nullptr) ranges->push_back({begin, end});
    }
    return true;
  }

  std::shared_ptr<const WordPiece> model_;
};

}  // namespace

Segmentation read_word_piece(const TokenizerSource& source, const WordRules& rules) {
  const json::Value stored = source.root["model"];
  Vocabulary vocabulary = read_vocabulary(stored["vocab"], Spelling::kPlain);

  const TokenId unknown = vocabulary.find_spelling(json::text(stored, "unk_token"));
  if (unknown == kNoToken) throw UnsupportedTokenizer("an unk_token that is not in the vocabulary");
  const std::string_view listed_prefix = json::text(stored, "continuing_subword_prefix");
  std::string scratch;
  const std::string_view prefix = rules.in_word(listed_prefix, scratch);
  if (prefix.empty() && !listed_prefix.empty()) {
    throw UnsupportedTokenizer("Metaspace and a blank in the continuing_subword_prefix");
  }
  TokenTrie trie(vocabulary, rules);
  const auto continuing = prefix.empty() ? std::nullopt : std::optional(trie.after(prefix));
  const auto model = std::make_shared<const WordPiece>(WordPiece{
      std::move(trie), continuing, unknown, stored["max_input_chars_per_word"].get_uint64()});
  return {std::move(vocabulary), [model] { return std::make_unique<WordPieceSegmenter>(model); }};
}

}  // namespace tokenmill
