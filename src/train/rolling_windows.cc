#include "train/rolling_windows.h"

#include <algorithm>
#include <stdexcept>

#include "loader/order/permutation.h"

namespace tokenmill::train {

constexpr std::int64_t kNotScored = -100;

RollingWindows::RollingWindows(const ScoredText& text, std::size_t context,
                               std::uint32_t unit_tokens)
    : text_(&text), context_(context), unit_tokens_(unit_tokens) {
  if (context == 0 || unit_tokens == 0) throw std::invalid_argument("an empty window or unit");
  for (const Passage& passage : text.passages()) {
    const double bytes_a_token = static_cast<double>(passage.bytes) / passage.size();
    for (std::size_t at = 0; at < passage.size(); at += unit_tokens_) {
      const auto tokens = static_cast<double>(std::min(unit_tokens_, passage.size() - at));
      units_.push_back({.tokens = tokens, .bytes = tokens * bytes_a_token});
    }
  }
}

WindowBatch RollingWindows::next(std::size_t most_tokens) {
  const std::vector<Passage>& passages = text_->passages();
  WindowBatch batch;
  asked_.clear();
  asked_places_ = 0;
  if (passage_ == passages.size()) return batch;
  batch.width = std::min<std::size_t>(context_, passages[passage_].size());  // The longest left.
  const std::size_t most_rows = std::max<std::size_t>(1, most_tokens / batch.width);
  for (; batch.rows < most_rows && passage_ < passages.size(); ++batch.rows) {
    const Passage& passage = passages[passage_];
    const std::size_t end = std::min<std::size_t>(done_ + context_, passage.size());
    const std::size_t length = std::min(context_, end);
    const std::size_t row = batch.inputs.size();
    const std::size_t place = row + length - (end - done_);
    batch.inputs.resize(row + batch.width, 0);
    batch.labels.resize(row + batch.width, kNotScored);
    text_->copy(passage, static_cast<std::int64_t>(end - length) - 1, length, &batch.inputs[row]);
    text_->copy(passage, static_cast<std::int64_t>(done_), end - done_, &batch.labels[place]);
    asked_.push_back({first_unit_, done_, end, place});
    done_ = end;
    if (end == passage.size()) {
      first_unit_ += loader::divide_up(end, unit_tokens_);
      done_ = 0;
      ++passage_;
    }
  }
  asked_places_ = batch.inputs.size();
  return batch;
}

void RollingWindows::add_losses(std::span<const float> losses) {
  if (losses.size() != asked_places_) throw std::invalid_argument("not the last batch's losses");
  for (const Window& window : asked_) {
    for (std::size_t at = window.begin; at < window.end; ++at) {
      units_[window.first_unit + (at / unit_tokens_)].nats +=
          losses[window.place + at - window.begin];
    }
  }
  asked_.clear();
}

}  // namespace tokenmill::train
