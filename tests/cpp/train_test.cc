#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "prepare_fixture.h"
#include "train/causal_core.h"
#include "train/rolling_windows.h"

namespace tokenmill::train {
namespace {

TEST(CausalCore, SweepGivesTheSlopeOfTheScan) {
  const std::array starts{false, false, true, false, false, false};
  const std::array active{true, false, true, true, true, true};
  const CoreLayout layout{2, 3, 1, starts.data(), active.data()};
  std::array inputs{-2.0, -1.0, 0.5, 1.0, -4.0, 0.0, 0.3};  // The last one is eta.
  std::array<double, 12> g{};
  std::array<double, 12> weights{};
  std::iota(weights.begin(), weights.end(), -5);
  const auto loss = [&] {
    scan_core(layout, inputs.data(), &inputs.back(), g.data());
    return std::inner_product(g.begin(), g.end(), weights.begin(), 0.0);
  };
  const double before = loss();
  std::array<double, 7> slopes{};
  sweep_core(layout, g.data(), weights.data(), slopes.data(), &slopes.back());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] += 1e-8;
    EXPECT_NEAR((loss() - before) / 1e-8, slopes[i], 1e-4) << i;
    inputs[i] -= 1e-8;
  }
}

class Windows : public PrepareFixture {};

TEST_F(Windows, AskForEachTokenOnce) {
  run(1, 700);
  const Dataset data(out());
  const std::uint64_t tokens = data.num_tokens() - data.size();
  for (const std::uint64_t most : {std::uint64_t{1}, tokens / 2, tokens * 2}) {
    const ScoredText text(data, tokenizer(), {.bos = {}, .eos = data[0].back()}, most);
    RollingWindows windows(text, 16, 7);
    for (WindowBatch batch = windows.next(50); batch.rows > 0; batch = windows.next(50)) {
      EXPECT_THROW(windows.add_losses({}), std::invalid_argument);
      windows.add_losses(std::vector<float>(batch.labels.size(), 1));
    }
    double asked = 0;
    for (const Unit& unit : windows.units()) {
      EXPECT_EQ(unit.nats, unit.tokens);
      asked += unit.nats;
    }
    EXPECT_EQ(asked, std::min(most, tokens));
  }
}

}  // namespace
}  // namespace tokenmill::train
