#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "simd/kernels.h"
#include "stages/curation.h"

namespace tokenmill::filters {

// A Filter is one worker's, made from the Rules that all share. It has run(Batch&), or else
// judge(text), which gives the reason to drop the text, or null.
template <typename Filter, typename Rules>
class FilterStage final : public Stage {
 public:
  explicit FilterStage(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

  void run(Batch& batch) override {
    if (!filter_) filter_ = std::make_unique<Filter>(*rules_);
    const std::size_t bytes = batch.text.values.size();
    batch.text.values.room_for(simd::kPadding);
    if constexpr (requires { filter_->run(batch); }) {
      filter_->run(batch);
    } else {
      for (std::size_t i = 0; i < batch.rows.size(); ++i) {
        Row& row = batch.rows[i];
        if (row.dropped == nullptr) row.dropped = filter_->judge(batch.text_of(i));
      }
    }
    // One huge document must not keep its memory for the rest of the run.
    if (bytes > std::size_t{4} << 20) filter_.reset();
  }

 private:
  std::shared_ptr<const Rules> rules_;
  std::unique_ptr<Filter> filter_;
};

template <typename Filter, typename Rules>
void add_filter(Curation& curation, std::string_view name, Rules rules) {
  curation.stages.push_back({name, [shared = std::make_shared<const Rules>(std::move(rules))] {
                               return std::make_unique<FilterStage<Filter, Rules>>(shared);
                             }});
}

// A step's keys, where a threshold may also be "off". That gives a limit which nothing breaks.
class Limits {
 public:
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  Limits(Curation& curation, std::string_view step, bool runs)
      : keys_(curation.settings.of(step, runs)), runs_(runs) {}

  double least(std::string_view key, double otherwise) { return read(key, otherwise, 1e15, 0); }
  double least_share(std::string_view key, double otherwise) { return read(key, otherwise, 1, 0); }
  double most(std::string_view key, double otherwise) {
    return read(key, otherwise, 1e15, kNoLimit);
  }
  double most_share(std::string_view key, double otherwise) {
    return read(key, otherwise, 1, kNoLimit);
  }
  bool flag(std::string_view key, bool otherwise) { return keys_.flag(key, otherwise); }
  std::string text(std::string_view key, std::string otherwise = {}) {
    return keys_.text(key, std::move(otherwise));
  }

 private:
  double read(std::string_view key, double otherwise, double highest, double off) {
    if (text(key) == "off" || !runs_) return off;
    return keys_.number(key, otherwise, 0, highest);
  }

  Settings::Group keys_;
  bool runs_;
};

}  // namespace tokenmill::filters
