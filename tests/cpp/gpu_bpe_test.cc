#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "generated_tokenizer.h"
#include "gpu/bpe/cuts.h"
#include "gpu/bpe/gpu_tokenizer.h"
#include "test_device.h"

namespace tokenmill::gpu {
namespace {

using Texts = std::vector<std::string>;

// After some that were there before.
template <typename AnyEncoder>
auto ids_and_offsets(AnyEncoder& encoder, const Texts& texts, std::optional<TokenId> eos = {}) {
  Buffer<TokenId> ids;
  ids.push_back(eos.value_or(7));
  std::vector<std::uint64_t> offsets{1};
  encoder.encode(std::vector<std::string_view>(texts.begin(), texts.end()), {}, eos, ids, offsets);
  return std::pair(std::vector(ids.begin(), ids.end()), offsets);
}

Texts random_texts(std::mt19937& random, std::size_t count) {
  Texts texts(count);
  for (std::string& text : texts) text = random_atoms(random, 120, 140);
  return texts;
}

std::string repeated(std::string_view part, std::size_t times) {
  std::string text;
  while (times-- != 0) text += part;
  return text;
}

class CutsTest : public testing::TestWithParam<int> {};

TEST_P(CutsTest, LeaveThePiecesAsTheyAre) {
  const Pattern& pattern = kPatterns[GetParam()];
  const Cuts cuts(pattern, char_classes_for(pattern));
  std::mt19937 random(GetParam());
  std::size_t found = 0;
  for (int round = 0; round < 10'000; ++round) {
    const std::string text = random_atoms(random, 16, 5);
    Texts pieces;
    for (std::size_t begin = 0, end = 1; end <= text.size(); ++end) {
      if (end != text.size() && !cuts.is_before(&text[end])) continue;
      for (const std::string& piece : matched_one_by_one(pattern, text.substr(begin, end - begin)))
        pieces.push_back(piece);
      begin = end;
      ++found;
    }
    ASSERT_EQ(pieces, matched_one_by_one(pattern, text)) << text;
  }
  EXPECT_GT(found, 25'000);
}

INSTANTIATE_TEST_SUITE_P(Patterns, CutsTest, testing::Range<int>(0, kPatterns.size()));

TEST(GpuBpe, EqualsTheCpuForEveryPattern) {
  unsigned seed = 0;
  for (const Pattern& pattern : kPatterns) {
    for (const bool ignore_merges : {false, true}) {
      const auto model = generated_tokenizer(pattern, ignore_merges, ++seed);
      GpuTokenizer tokenizer(test_device(), *model);
      const auto encoder = tokenizer.new_encoder(30'000);
      std::mt19937 random(seed);
      const Texts texts = random_texts(random, 150);
      ASSERT_EQ(ids_and_offsets(*encoder, texts), ids_and_offsets(*model->new_encoder(), texts))
          << seed;
      EXPECT_GT(tokenizer.bytes_on_device(), tokenizer.bytes_left_to_cpu() / 2) << seed;
    }
  }
}

TEST(GpuBpe, TakesTextsLongerThanARound) {
  const auto model = generated_tokenizer(kPatterns[5], true, 1);
  GpuTokenizer tokenizer(test_device(), *model);
  std::mt19937 random(model->info().vocab_size);
  for (const std::size_t round_bytes : {8, 9, 64, 300, 1025}) {
    const Texts texts = random_texts(random, 2 + (round_bytes / 50));
    ASSERT_EQ(ids_and_offsets(*tokenizer.new_encoder(round_bytes), texts),
              ids_and_offsets(*model->new_encoder(), texts))
        << round_bytes;
  }
}

TEST(GpuBpe, FillsARoundWithTheShortestTextsAndPieces) {
  const auto model = generated_tokenizer(kPatterns[0], false, 2);
  GpuTokenizer tokenizer(test_device(), *model);
  const auto encoder = tokenizer.new_encoder(999);
  for (const Texts& texts : {Texts(1000, "z"), Texts{repeated("zq07", 600)}, Texts(5), Texts{}}) {
    ASSERT_EQ(ids_and_offsets(*encoder, texts), ids_and_offsets(*model->new_encoder(), texts));
  }
}

TEST(GpuBpe, LeavesOnlyLongStretchesToTheCpu) {
  const auto model = generated_tokenizer(kPatterns[2], false, 3);
  for (const std::string_view part : {"a", " ", "1", "漢", "."}) {
    for (const std::size_t bytes : {255, 256, 258, 3000, 20'001}) {
      GpuTokenizer tokenizer(test_device(), *model);
      const std::string stretch = repeated(part, bytes / part.size());
      const Texts texts{"so we", (part == "1" ? "a" : "1") + stretch, stretch, "go on"};
      ASSERT_EQ(ids_and_offsets(*tokenizer.new_encoder(10'000), texts),
                ids_and_offsets(*model->new_encoder(), texts))
          << part << bytes;
      const std::size_t left = bytes > kLongestStretch ? 2 * stretch.size() : 0;
      EXPECT_EQ(tokenizer.bytes_left_to_cpu(), left);
      EXPECT_EQ(tokenizer.bytes_on_device(), 11 + (2 * stretch.size()) - left);
    }
  }
}

TEST(GpuBpe, LeavesOutBytesThatTheVocabularyLacks) {
  const auto model = generated_tokenizer(kPatterns[0], false, 4, "s.\xBC");
  GpuTokenizer tokenizer(test_device(), *model);
  std::mt19937 random(model->info().vocab_size);
  const Texts texts = random_texts(random, 150);
  EXPECT_EQ(ids_and_offsets(*tokenizer.new_encoder(30'000), texts),
            ids_and_offsets(*model->new_encoder(), texts));
}

TEST(GpuBpe, EndsEachTextInOneEos) {
  const auto model = generated_tokenizer(kPatterns[0], false, 5);
  GpuTokenizer tokenizer(test_device(), *model);
  const Texts texts{"", "a<|endoftext|>", "", "<|endoftext|>a<|endoftext|> b", "1 z", "z."};
  for (const char* eos : {"<|endoftext|>", "z"}) {
    EXPECT_EQ(ids_and_offsets(*tokenizer.new_encoder(100), texts, model->token_to_id(eos)),
              ids_and_offsets(*model->new_encoder(), texts, model->token_to_id(eos)));
  }
}

}  // namespace
}  // namespace tokenmill::gpu
