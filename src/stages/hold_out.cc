#include <xxhash.h>

#include <cmath>

#include "stages/stage.h"

namespace tokenmill {
namespace {

class HoldOut final : public Stage {
 public:
  explicit HoldOut(double fraction)
      : limit_(static_cast<std::uint64_t>(std::ldexp(fraction, 64))) {}

  void run(Batch& batch) override {
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped != nullptr) continue;
      const std::span<const char> text = batch.text.slice(i, i + 1);
      batch.rows[i].held_out = XXH3_64bits(text.data(), text.size()) < limit_;
    }
  }

 private:
  std::uint64_t limit_;
};

}  // namespace

std::unique_ptr<Stage> hold_out_stage(double fraction) {
  return std::make_unique<HoldOut>(fraction);
}

}  // namespace tokenmill
