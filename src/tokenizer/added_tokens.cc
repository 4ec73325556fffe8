#include "tokenizer/added_tokens.h"

#include <algorithm>

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

std::size_t pair_index(char first, char second) {
  return std::size_t{static_cast<std::uint8_t>(first)} << 8 | static_cast<std::uint8_t>(second);
}

bool is_space(utf8::Char c) { return unicode::is_space(c.code); }

bool touches_word(std::string_view text, std::size_t begin, std::size_t end) {
  return (begin != 0 && unicode::is_word_character(utf8::decode_before(&text[begin]).code)) ||
         (end != text.size() && unicode::is_word_character(utf8::decode(&text[end]).code));
}

bool overlaps(std::span<const ByteRange> ranges, std::size_t begin, std::size_t end) {
  const auto after = std::ranges::upper_bound(ranges, begin, {}, &ByteRange::end);
  return after != ranges.end() && after->begin < end;
}

}  // namespace

AddedTokenMatcher::AddedTokenMatcher(const std::vector<AddedToken>& tokens, bool normalized) {
  for (const AddedToken& token : tokens) {
    if (token.normalized != normalized) continue;
    std::uint32_t node = 0;
    for (const char byte : token.content) {
      if (child(node, byte) == 0) {
        trie_[node].children.emplace_back(byte, trie_.size());
        trie_.emplace_back();
      }
      node = child(node, byte);
    }
    trie_[node].token = static_cast<int>(tokens_.size());
    tokens_.push_back(token);
    has_ordinary_ |= !token.special;

    const std::string& text = token.content;
    if (text.size() > 1) {
      first_pairs_.set(pair_index(text[0], text[1]));
    } else {
      for (std::size_t any = 0; any < 256; ++any) first_pairs_.set(pair_index(text[0], 0) + any);
    }
  }
  const auto& first_bytes = trie_[0].children;
  for (std::size_t i = 0; i < few_first_bytes_.size() && !first_bytes.empty(); ++i) {
    few_first_bytes_[i] += static_cast<std::uint8_t>(first_bytes[i % first_bytes.size()].first);
  }
}

std::string_view AddedTokenMatcher::first_in(std::string_view text) const {
  std::size_t from = 0;
  const std::optional<Match> match = next(text, from, 0, true, {});
  return match ? text.substr(match->begin, match->end - match->begin) : std::string_view();
}

std::uint32_t AddedTokenMatcher::child(std::uint32_t node, char byte) const {
  for (const auto& [label, target] : trie_[node].children) {
    if (label == byte) return target;
  }
  return 0;
}

const AddedToken* AddedTokenMatcher::longest_at_start(std::string_view text) const {
  const AddedToken* longest = nullptr;
  std::uint32_t node = 0;
  for (const char byte : text) {
    node = child(node, byte);
    if (node == 0) break;
    if (trie_[node].token >= 0) longest = &tokens_[trie_[node].token];
  }
  return longest;
}

std::size_t AddedTokenMatcher::next_candidate(std::string_view text, std::size_t from) const {
  const auto& first_bytes = trie_[0].children;
  if (first_bytes.empty()) return text.size();
  // Usually every token starts with <, and memchr finds that fastest.
  if (first_bytes.size() == 1) return text.find(first_bytes[0].first, from);
  if (first_bytes.size() <= few_first_bytes_.size()) {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data() + from;; ++at) {
      at = simd::find_byte(at, end, [this](simd::Bytes bytes) {
        simd::ByteTests any{};
        for (const simd::Bytes first : few_first_bytes_) any |= bytes == first;
        return any;
      });
      if (end - at <= 1 || first_pairs_[pair_index(at[0], at[1])]) return at - text.data();
    }
  }
  while (from + 1 < text.size() && !first_pairs_[pair_index(text[from], text[from + 1])]) ++from;
  return from;
}

std::optional<AddedTokenMatcher::Match> AddedTokenMatcher::next(
    std::string_view text, std::size_t& from, std::size_t done, bool parse_special,
    std::span<const ByteRange> literal) const {
  for (;;) {
    std::size_t begin = next_candidate(text, from);
    if (begin >= text.size()) return std::nullopt;
    const AddedToken* const token = longest_at_start(text.substr(begin));
    // A token that is passed over still hides any that overlap it.
    from = begin + (token != nullptr ? token->content.size() : 1);
    if (token == nullptr || (token->special && !parse_special)) continue;
    if (token->single_word && touches_word(text, begin, from)) continue;
    if (overlaps(literal, begin, from)) continue;

    if (token->lstrip) {
      while (begin > done && is_space(utf8::decode_before(&text[begin]))) {
        begin -= utf8::decode_before(&text[begin]).length;
      }
      begin = std::max(begin, done);
    }
    std::size_t end = from;
    if (token->rstrip) {
      // Any text from here up to `done` is white space that the last token took.
      end = std::max(end, done);
      while (end < text.size() && is_space(utf8::decode(&text[end])))
        end += utf8::length(text[end]);
    }
    return Match{begin, end, token->id};
  }
}

}  // namespace tokenmill
