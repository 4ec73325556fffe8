#pragma once

#include <array>
#include <functional>

#include "tokenizer/split/splitter.h"
#include "tokenizer/words/word_rules.h"

namespace tokenmill {

// Copies the words of a text end to end, as WordRules spells them. It belongs to one thread.
class WordSplitter {
 public:
  // The rules must outlive it.
  WordSplitter(const WordRules& rules, std::size_t window_bytes);

  // Hands over the words, about a window at a time. Those that begin in the first `marked` bytes
  // get a mark in front, unless they have one.
  void split(std::string_view text, std::size_t marked,
             const std::function<void(const Pieces&)>& on_words);

 private:
  // What a character does. As a table, this takes no branch that depends on the words' lengths.
  struct Action {
    std::array<char, 2> bytes;  // Written first: a mark, or an ASCII character, or both.
    std::uint8_t size;
    std::uint8_t begins_word;
  };
  // Each has two rows. The second, from kAscii on, is for a character between words.
  static constexpr std::size_t kAscii = 128;
  struct Actions {
    std::array<Action, 2 * kAscii> ascii;
    std::array<Action, kAscii + WordRules::kRoles> by_role;
  };

  [[nodiscard]] Actions actions_of(bool marking) const;
  // Returns the end of the last character that begins before `stop`.
  const char* copy(const char* at, const char* stop, const Actions& actions);
  void hand_over(std::size_t count, const std::function<void(const Pieces&)>& on_words);

  const WordRules& rules_;
  std::size_t window_bytes_;
  Actions marking_;
  Actions not_marking_;
  std::array<std::uint8_t, kAscii> row_after_{};

  Buffer<char> words_;  // They follow simd::kPadding blanks.
  Buffer<std::uint32_t> starts_;
  std::size_t row_ = kAscii;
};

}  // namespace tokenmill
