#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "../../fuzz/splitting.h"
#include "tokenizer/split/pattern_splitter.h"

namespace tokenmill {
namespace {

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

class PatternSplitterTest : public testing::TestWithParam<int> {};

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
