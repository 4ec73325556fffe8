#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tokenmill {

// A way of cutting text into pieces that is implemented by hand. pattern.cc has the regexes.
struct Pattern {
  enum class Family : std::uint8_t { kGpt2, kCl100k, kO200k, kDeepSeek };

  Family family = Family::kGpt2;
  // The most digits in a piece; zero for no limit. For kGpt2, one means that Digits ran first.
  unsigned max_digits = 0;
  bool contractions = true;
  // For kCl100k: combining marks count as letters.
  bool marks_join_letters = false;

  bool operator==(const Pattern&) const = default;
};

// As tokenizer.json spells it, for a pattern that known_pattern() can return.
std::string regex_of(const Pattern& pattern);

// The pattern that splits exactly as `regex` does, if there is one. Such a regex matches every
// character, so nothing lies between its matches.
std::optional<Pattern> known_pattern(std::string_view regex);

// Whether these three splits, one after another, are Family::kDeepSeek.
bool is_deepseek_chain(std::string_view first, std::string_view second, std::string_view third);

}  // namespace tokenmill
