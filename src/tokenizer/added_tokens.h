#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simd/portable.h"
#include "tokenizer/model.h"

namespace tokenmill {

// A token that is cut out of the text before it is split and merged.
struct AddedToken {
  std::string content;  // Normalized, if it is looked for after normalizing.
  TokenId id = 0;
  bool special = false;
  bool normalized = false;   // It is looked for after normalizing, not before.
  bool single_word = false;  // No word character may touch it.
  bool lstrip = false;       // It takes the white space before it,
  bool rstrip = false;       // or after it.
};

// Finds added tokens as `tokenizers` does: the leftmost, then the longest, and only then by flags.
class AddedTokenMatcher {
 public:
  AddedTokenMatcher() = default;
  // Takes those of `tokens` whose `normalized` flag has this value.
  AddedTokenMatcher(const std::vector<AddedToken>& tokens, bool normalized);

  // Calls on_text(string_view) for each stretch between tokens, if not empty, and on_token(id).
  template <typename OnText, typename OnToken>
  void split(std::string_view text, bool parse_special, OnText on_text, OnToken on_token) const {
    if (!parse_special && !has_ordinary_) {
      if (!text.empty()) on_text(text);
      return;
    }
    walk(text, parse_special, {}, on_text, [&](TokenId id, std::string_view) { on_token(id); });
  }

  // The same with every token parsed that overlaps no literal range, and on_token(id, its text).
  template <typename OnText, typename OnToken>
  void split_marked(const MarkedText& marked, OnText on_text, OnToken on_token) const {
    walk(marked.text, marked.parse_special, marked.literal, on_text, on_token);
  }

  [[nodiscard]] bool empty() const { return tokens_.empty(); }

  // The first token in `text`, as a view into it. Empty if there is none.
  [[nodiscard]] std::string_view first_in(std::string_view text) const;

 private:
  template <typename OnText, typename OnToken>
  void walk(std::string_view text, bool parse_special, std::span<const ByteRange> literal,
            OnText on_text, OnToken on_token) const {
    std::size_t done = 0;
    for (std::size_t from = 0; const auto match = next(text, from, done, parse_special, literal);) {
      if (done < match->begin) on_text(text.substr(done, match->begin - done));
      if (match->begin < match->end) {
        on_token(match->id, text.substr(match->begin, match->end - match->begin));
      }
      done = match->end;
    }
    if (done < text.size()) on_text(text.substr(done));
  }

  struct Match {
    std::size_t begin;
    std::size_t end;
    TokenId id;
  };
  struct Node {
    std::vector<std::pair<char, std::uint32_t>> children;
    int token = -1;
  };

  // Searches from `from`, and moves it on. White space before `done` is already taken.
  std::optional<Match> next(std::string_view text, std::size_t& from, std::size_t done,
                            bool parse_special, std::span<const ByteRange> literal) const;
  [[nodiscard]] std::size_t next_candidate(std::string_view text, std::size_t from) const;
  [[nodiscard]] const AddedToken* longest_at_start(std::string_view text) const;
  [[nodiscard]] std::uint32_t child(std::uint32_t node, char byte) const;

  std::vector<AddedToken> tokens_;
  std::vector<Node> trie_{1};
  std::bitset<std::size_t{256} * 256> first_pairs_;
  std::array<simd::Bytes, 6> few_first_bytes_{};  // All of them, if there are no more.
  bool has_ordinary_ = false;
};

}  // namespace tokenmill
