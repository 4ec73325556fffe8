#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "gpu/minhash/gpu_min_hasher.h"
#include "stages/minhash/min_hasher.h"
#include "test_device.h"

namespace tokenmill::gpu {
namespace {

std::string random_words(std::mt19937& random, std::size_t count) {
  constexpr std::array kOthers{"水", "車の", "Élan ", "12.5 ", "ไทย", ", "};
  std::string text;
  while (count-- != 0) {
    if (random() % 8 == 0) text += kOthers[random() % kOthers.size()];
    for (int i = 0; i < 3; ++i) text += static_cast<char>('a' + (random() % 26));
    text += ' ';
  }
  return text;
}

void expect_the_cpus_keys(const DedupPlan& plan, const MinHashRoom& room) {
  std::mt19937 random(plan.bands);
  std::atomic<std::uint64_t> signed_texts = 0;
  const auto gpu = new_gpu_min_hasher(test_device(), plan, signed_texts, room);
  const auto cpu = new_min_hasher(plan);
  std::uint64_t with_keys = 0;
  Column<std::uint64_t> keys;
  for (int call = 0; call < 2; ++call) {
    std::vector<std::string> texts;
    for (const std::size_t words : {0, 1, 4, 5, 259, 260, 261, 3, 2500, 40, 0}) {
      texts.push_back(random_words(random, words));
    }
    gpu->band_keys(std::vector<std::string_view>(texts.begin(), texts.end()), keys);
    ASSERT_EQ(keys.offsets.size(), texts.size() + 1);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      std::vector<std::uint64_t> expected(plan.bands);
      if (!cpu->band_keys(texts[i], expected)) expected.clear();
      with_keys += expected.empty() ? 0 : 1;
      const auto found = keys.slice(i, i + 1);
      ASSERT_EQ(std::vector(found.begin(), found.end()), expected) << i;
    }
  }
  EXPECT_GE(with_keys, 10);
  EXPECT_EQ(signed_texts, with_keys);
}

TEST(GpuMinHash, EqualsTheCpuForEveryShape) {
  expect_the_cpus_keys({}, {});
  expect_the_cpus_keys({.words = 1, .bands = 1, .rows = 1}, {});
  expect_the_cpus_keys({.words = 13, .bands = 9, .rows = 13}, {});
}

TEST(GpuMinHash, TakesMoreThanItHasRoomFor) {
  const DedupPlan plan{.bands = 3, .rows = 5};
  expect_the_cpus_keys(plan, {.shingles = 100, .texts = 3});
  expect_the_cpus_keys(plan, {.shingles = 256, .minima = 1});
  expect_the_cpus_keys(plan, {.shingles = 700, .minima = 64});
}

}  // namespace
}  // namespace tokenmill::gpu
