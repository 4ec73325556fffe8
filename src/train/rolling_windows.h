#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "train/scored_text.h"

namespace tokenmill::train {

struct WindowBatch {
  std::size_t rows = 0;  // 0 after the last batch.
  std::size_t width = 0;
  std::vector<std::int64_t> inputs;  // Padded at the end, where a causal model doesn't look.
  std::vector<std::int64_t> labels;  // The next token, or -100 where it is not to be scored.
};

// A part of the text, which the bootstrap draws as a whole.
struct Unit {
  double nats = 0;
  double tokens = 0;
  double bytes = 0;
};

// Asks for each token once, as lm-evaluation-harness does: a passage is predicted in blocks of
// `context` tokens, and a short last block has a full window of input that reaches back.
class RollingWindows {
 public:
  // A unit is a passage, or each `unit_tokens` of it. `text` must outlive this.
  RollingWindows(const ScoredText& text, std::size_t context, std::uint32_t unit_tokens);

  // At least one window, and as many as fit in `most_tokens`.
  WindowBatch next(std::size_t most_tokens);
  // Takes a loss for each place of the last batch.
  void add_losses(std::span<const float> losses);
  [[nodiscard]] const std::vector<Unit>& units() const { return units_; }

 private:
  // The passage's tokens [begin, end) are scored, and the first of them is at `place` in the batch.
  struct Window {
    std::size_t first_unit;
    std::size_t begin;
    std::size_t end;
    std::size_t place;
  };

  const ScoredText* text_;
  std::size_t context_;
  std::size_t unit_tokens_;
  std::vector<Unit> units_;
  std::size_t passage_ = 0;
  std::size_t first_unit_ = 0;  // Of that passage.
  std::size_t done_ = 0;        // Its tokens that were asked for.
  std::vector<Window> asked_;
  std::size_t asked_places_ = 0;
};

}  // namespace tokenmill::train
