#include "simd/kernels.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "../../fuzz/kernel_results.h"

namespace tokenmill {
namespace {

// Letters with other bytes among them, densely or blocks apart.
std::string random_bytes(std::mt19937& random) {
  constexpr std::string_view kTelling{"\\\\\\\"nu/09:@AZ[`z{ \x1F\x7F\x80\xFF\0\0", 24};
  const unsigned rarity = 1U << random() % 8;
  std::string bytes(random() % 700, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>('a' + (random() % 26));
    if (random() % rarity != 0) continue;
    byte = random() % 4 == 0 ? static_cast<char>(random()) : kTelling[random() % kTelling.size()];
  }
  return bytes;
}

TEST(Kernels, AgreeWithTheScalarOnes) {
  const simd::Kernels& scalar = simd::named("scalar");
  const simd::Kernels& set = simd::active();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    const std::string bytes = random_bytes(random);
    ASSERT_EQ(unescaped(set, bytes), unescaped(scalar, bytes));
    ASSERT_EQ(folded(set, bytes), folded(scalar, bytes));
    ASSERT_EQ(edges(set, bytes), edges(scalar, bytes));
    ASSERT_EQ(minima(set, bytes), minima(scalar, bytes));
  }
}

#ifdef __aarch64__
TEST(Kernels, AreNeonOnArm) {
  const simd::Kernels& scalar = simd::named("scalar");
  const simd::Kernels& set = simd::active();
  EXPECT_EQ(set.name, "neon");
  EXPECT_EQ(&set, simd::available().back());
  EXPECT_NE(set.classify, nullptr);
  EXPECT_NE(&simd::word_kernels(set), &simd::word_kernels(scalar));
}
#endif

}  // namespace
}  // namespace tokenmill
