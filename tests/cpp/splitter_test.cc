#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "tokenizer/split/pattern_splitter.h"
#include "tokenizer/split/scalar_matcher.h"

namespace tokenmill {
namespace {

using enum Pattern::Family;

constexpr std::array<std::string_view, 41> kAtoms{
    " ",      " ",      "\n",     "\r",     "\t",        "\u00A0",     "\u3000", "\x01", "\u200B",
    "a",      "s",      "ll",     "re",     "T",         "S",          "\u017F", "é",    "Я",
    "ǅ",      "漢",     "か",     "・",     "한",        "\U00020000", "1",      "23",   "²",
    "〇",     "'",      "'",      "/",      ".",         "’",          "🌾",     "'s",   "'l",
    "\u0301", "\u3099", "\uFE0F", "\u3040", "\U00011DE0"};

std::string random_text(std::mt19937& random) {
  std::vector<std::string_view> atoms(2 + (random() % 8));
  for (std::string_view& atom : atoms) atom = kAtoms[random() % kAtoms.size()];
  std::string text;
  for (std::size_t left = 1 + (random() % 120); left != 0; --left) {
    const std::string_view atom = atoms[random() % atoms.size()];
    // Long runs carry across blocks.
    for (std::size_t n = random() % 40 == 0 ? random() % 140 : 0; n != 0; --n) text += atom;
    text += atom;
  }
  return text;
}

std::vector<std::string> matched_one_by_one(const Pattern& pattern, std::string_view text) {
  const ScalarMatcher matcher(pattern, text);
  std::vector<std::string> pieces;
  for (const char* at = text.begin(); at != text.end(); at += pieces.back().size()) {
    pieces.emplace_back(at, matcher.piece_end(at));
  }
  return pieces;
}

std::vector<std::string> split_whole(Splitter& splitter, std::string_view text) {
  std::vector<std::string> all;
  while (!text.empty()) {
    const Pieces pieces = splitter.next(text);
    for (std::size_t i = 0; i < pieces.size(); ++i) all.emplace_back(pieces[i]);
  }
  return all;
}

class PatternSplitterTest : public testing::TestWithParam<int> {};

constexpr std::array kPatterns{Pattern{kGpt2},
                               Pattern{kGpt2, 1},
                               Pattern{kCl100k, 3},
                               Pattern{kCl100k, 1},
                               Pattern{kCl100k, 1, true, true},
                               Pattern{kO200k, 3},
                               Pattern{kO200k, 1, false},
                               Pattern{kDeepSeek, 3}};

TEST_P(PatternSplitterTest, AgreesWithTheScalarMatcherForEveryKernelAndWindow) {
  const Pattern& pattern = kPatterns[GetParam()];
  std::mt19937 random(GetParam());
  for (const simd::Kernels* kernels : simd::available()) {
    for (const std::size_t window : {1, 13, 64, 100, 16384}) {
      PatternSplitter splitter(pattern, *kernels, window);
      for (int round = 0; round < 1500; ++round) {
        const std::string text = random_text(random);
        ASSERT_EQ(split_whole(splitter, text), matched_one_by_one(pattern, text))
            << kernels->name << ", window " << window;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Patterns, PatternSplitterTest, testing::Range<int>(0, kPatterns.size()));

}  // namespace
}  // namespace tokenmill
