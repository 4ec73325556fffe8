#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "stages/decontaminate/ngram_index.h"
#include "stages/words/shingles.h"

namespace tokenmill {
namespace {

// Exactly as large as the text, so that a sanitizer sees any read past its end.
std::vector<char> random_text(std::mt19937_64& random, std::size_t pieces) {
  const std::vector<std::string> choices{"Mill",
                                         "wheel",
                                         " ",
                                         " ",
                                         ", ",
                                         "3.14",
                                         "7",
                                         "é",
                                         "水",
                                         "の",
                                         "น้ำ",
                                         "ﷺ",
                                         "각",
                                         "🌾",
                                         "a long stretch of plain ASCII, with WORDS in it",
                                         "Donaudampfschifffahrt"};
  std::string text;
  while (pieces-- > 0) text += choices[random() % choices.size()];
  return {text.begin(), text.end()};
}

TEST(WordKernels, LowerMinimaAsOneAtATime) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const simd::Kernels* set : simd::available()) {
    for (std::size_t groups = 1; groups <= 20; ++groups) {
      std::vector<std::uint64_t> shingles(random() % 50);
      std::vector<std::uint32_t> multipliers(groups * simd::kPermutationGroup);
      std::vector<std::uint32_t> minima(multipliers.size());
      std::ranges::generate(shingles, std::ref(random));
      std::ranges::generate(multipliers, std::ref(random));
      std::ranges::generate(minima, std::ref(random));
      std::vector<std::uint32_t> expected = minima;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        for (const std::uint64_t shingle : shingles) {
          const auto half = static_cast<std::uint32_t>(i % 2 == 0 ? shingle : shingle >> 32);
          expected[i] = std::min(expected[i], half * multipliers[i]);
        }
      }
      simd::word_kernels(*set).lower_minima(shingles, multipliers, minima.data());
      EXPECT_EQ(minima, expected) << set->name << ", " << groups;
    }
  }
}

TEST(WordHasher, GivesTheSameWordsOnEveryInstructionSet) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  WordHasher scalar(simd::word_kernels(*simd::available().front()));
  WordHasher fastest(simd::word_kernels(*simd::available().back()));
  for (int round = 0; round < 300; ++round) {
    const std::vector<char> text = random_text(random, random() % (round % 10 == 0 ? 3000 : 30));
    EXPECT_EQ(scalar.all({text.data(), text.size()}), fastest.all({text.data(), text.size()}));
  }
}

TEST(WordHasher, HasRoomForTextsThatGrowOrHaveManyWords) {
  for (const simd::Kernels* set : simd::available()) {
    for (const std::string piece : {"a,", "ﷺ ", "ำ", "ｶﾞ", "각."}) {
      std::string text;
      for (int i = 0; i < 1000; ++i) text += piece;
      EXPECT_GE(WordHasher(simd::word_kernels(*set)).all(text).size(), 1000) << piece;
    }
  }
}

TEST(Shingler, RollsToTheHashOfEachShortestRun) {
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed)
  WordHasher hasher;
  for (int round = 0; round < 200; ++round) {
    const std::vector<char> text = random_text(random, random() % 60);
    std::vector<Word> words = hasher.all({text.data(), text.size()});
    if (round % 2 == 0) std::erase_if(words, [](Word word) { return word % 4 != 0; });
    const std::size_t size = 1 + (random() % 12);
    std::vector<std::uint64_t> expected;
    for (std::size_t end = 1; end <= words.size(); ++end) {
      std::size_t begin = end;
      std::size_t length = 0;
      while (begin > 0 && length < size * kWordLength) length += length_of(words[--begin]);
      if (length < size * kWordLength) continue;
      expected.push_back(Shingler::hash(std::span(words).subspan(begin, end - begin)));
    }
    std::vector<std::uint64_t> found;
    Shingler(size).each(words, [&](std::uint64_t hash, std::size_t /*begin*/, std::size_t /*end*/) {
      found.push_back(hash);
    });
    EXPECT_EQ(found, expected);
  }
}

TEST(NgramIndex, FindsLongAndShortItems) {
  NgramIndex index({.words = 6, .min_words = 3, .min_distinct = 2});
  EXPECT_TRUE(index.add_item(std::vector<std::string>{"who turns the old mill", "the river"}, 0));
  EXPECT_TRUE(index.add_item(std::vector<std::string>{"how is flour made"}, 1));
  EXPECT_FALSE(index.add_item(std::vector<std::string>{"1 2 3 4 5 6 7", ""}, 2));
  index.finish();
  WordHasher hasher;
  EXPECT_EQ(index.find("So: who turns the old mill?", hasher), 0);
  EXPECT_EQ(index.find("How is flour made", hasher), 1);
  EXPECT_EQ(index.find("is flour made 1 2 3 4 5 6 7", hasher), std::nullopt);
}

}  // namespace
}  // namespace tokenmill
