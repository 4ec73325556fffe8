#pragma once

#include <array>
#include <string>
#include <vector>

#include "tokenizer/split/scalar_matcher.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

// Each kind of character that some pattern tells apart, in every UTF-8 length.
inline constexpr std::array<std::string_view, 41> kAtoms{
    " ",      " ",      "\n",     "\r",     "\t",        "\u00A0",     "\u3000", "\x01", "\u200B",
    "a",      "s",      "ll",     "re",     "T",         "S",          "\u017F", "é",    "Я",
    "ǅ",      "漢",     "か",     "・",     "한",        "\U00020000", "1",      "23",   "²",
    "〇",     "'",      "'",      "/",      ".",         "’",          "🌾",     "'s",   "'l",
    "\u0301", "\u3099", "\uFE0F", "\u3040", "\U00011DE0"};

inline constexpr std::array kPatterns{Pattern{Pattern::Family::kGpt2},
                                      Pattern{Pattern::Family::kGpt2, 1},
                                      Pattern{Pattern::Family::kCl100k, 3},
                                      Pattern{Pattern::Family::kCl100k, 1},
                                      Pattern{Pattern::Family::kCl100k, 1, true, true},
                                      Pattern{Pattern::Family::kO200k, 3},
                                      Pattern{Pattern::Family::kO200k, 1, false},
                                      Pattern{Pattern::Family::kDeepSeek, 3}};

inline std::vector<std::string> matched_one_by_one(const Pattern& pattern, std::string_view text) {
  const ScalarMatcher matcher(pattern, text);
  std::vector<std::string> pieces;
  for (const char* at = text.begin(); at != text.end(); at += pieces.back().size()) {
    pieces.emplace_back(at, matcher.piece_end(at));
  }
  return pieces;
}

inline std::vector<std::string> split_whole(Splitter& splitter, std::string_view text) {
  std::vector<std::string> all;
  while (!text.empty()) {
    const Pieces pieces = splitter.next(text);
    for (std::size_t i = 0; i < pieces.size(); ++i) all.emplace_back(pieces[i]);
  }
  return all;
}

}  // namespace tokenmill
