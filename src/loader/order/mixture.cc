#include "loader/order/mixture.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "loader/order/permutation.h"

namespace tokenmill::loader {
namespace {

// Each node of a binary tree deals its samples to its two children, as evenly as rounding allows.
// A node's rounding error of 1/2 reaches a source shrunk by the source's share of that node. In a
// Huffman tree those shares fall like 1, 1, 1/2, 1/3, 1/5, so a count is off by under 1.7 samples.
class DealingTree {
 public:
  // `owed` is how far each source is behind its weight, in 2^-32 samples. Making that up keeps the
  // errors of many phases from adding up, and a small weight from vanishing in each.
  DealingTree(const Weights& weights, std::vector<Wide> owed) : sources_(weights.size()) {
    using Entry = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> lightest;
    for (std::size_t i = 0; i < sources_; ++i) {
      if (weights[i] != 0) lightest.emplace(weights[i], i);
    }
    while (lightest.size() > 1) {
      const auto [left_weight, left] = lightest.top();
      lightest.pop();
      const auto [right_weight, right] = lightest.top();
      lightest.pop();
      const std::uint64_t weight = left_weight + right_weight;
      const Wide lead = ((owed[left] * right_weight) - (owed[right] * left_weight)) >> 32;
      lightest.emplace(weight, owed.size());
      owed.push_back(owed[left] + owed[right]);
      forks_.push_back({lead + (weight / 2), left_weight, weight, left, right});
    }
    root_ = lightest.top().second;
  }

  [[nodiscard]] Draw draw(std::uint64_t sample) const {
    std::size_t node = root_;
    while (node >= sources_) {
      const Fork& fork = forks_[node - sources_];
      const std::uint64_t before = fork.to_left(sample);
      const bool is_left = fork.to_left(sample + 1) > before;
      node = is_left ? fork.left : fork.right;
      sample = is_left ? before : sample - before;
    }
    return {node, sample};
  }

  [[nodiscard]] std::vector<std::uint64_t> counts(std::uint64_t samples) const {
    std::vector<std::uint64_t> counts(sources_ + forks_.size());
    counts[root_] = samples;
    for (std::size_t i = forks_.size(); i-- > 0;) {
      const Fork& fork = forks_[i];
      counts[fork.left] = fork.to_left(counts[sources_ + i]);
      counts[fork.right] = counts[sources_ + i] - counts[fork.left];
    }
    counts.resize(sources_);
    return counts;
  }

 private:
  struct Fork {
    Wide bias;
    std::uint64_t left_weight;
    std::uint64_t weight;
    std::size_t left;
    std::size_t right;

    [[nodiscard]] std::uint64_t to_left(std::uint64_t samples) const {
      const Wide share = ((Wide{samples} * left_weight) + bias) / weight;
      return static_cast<std::uint64_t>(std::clamp<Wide>(share, 0, samples));
    }
  };

  std::size_t sources_;
  std::vector<Fork> forks_;  // Node number sources_ + i; lower numbers are the sources.
  std::size_t root_ = 0;
};

class WeightedMixture final : public Mixture {
 public:
  explicit WeightedMixture(const std::vector<Phase>& phases) {
    std::vector<Wide> owed(phases[0].weights.size());
    std::vector<std::uint64_t> before(owed.size());
    for (std::size_t p = 0; p < phases.size(); ++p) {
      const Weights& weights = phases[p].weights;
      stages_.push_back({phases[p].start, DealingTree(weights, owed), before});
      if (p + 1 == phases.size()) break;
      const std::uint64_t length = phases[p + 1].start - phases[p].start;
      const std::uint64_t total = std::reduce(weights.begin(), weights.end());
      const std::vector<std::uint64_t> counts = stages_.back().tree.counts(length);
      for (std::size_t i = 0; i < owed.size(); ++i) {
        const Wide behind = (Wide{length} * weights[i]) - (Wide{counts[i]} * total);
        owed[i] += divide_down(behind * (Wide{1} << 32), total);
        before[i] += counts[i];
      }
    }
  }

  [[nodiscard]] Draw draw(std::uint64_t sample) const override {
    const Stage& stage = stage_of(sample);
    const auto [source, number] = stage.tree.draw(sample - stage.start);
    return {source, stage.before[source] + number};
  }

  [[nodiscard]] std::vector<std::uint64_t> counts(std::uint64_t samples) const override {
    const Stage& stage = stage_of(samples);
    std::vector<std::uint64_t> counts = stage.tree.counts(samples - stage.start);
    std::ranges::transform(counts, stage.before, counts.begin(), std::plus{});
    return counts;
  }

 private:
  struct Stage {
    std::uint64_t start;
    DealingTree tree;
    std::vector<std::uint64_t> before;
  };

  static Wide divide_down(Wide a, Wide b) { return (a / b) - (a % b < 0 ? 1 : 0); }

  [[nodiscard]] const Stage& stage_of(std::uint64_t sample) const {
    return *std::prev(std::ranges::upper_bound(stages_, sample, {}, &Stage::start));
  }

  std::vector<Stage> stages_;
};

class MixtureInTurns final : public Mixture {
 public:
  explicit MixtureInTurns(const std::vector<std::uint64_t>& turns) : starts_(turns.size() + 1) {
    std::partial_sum(turns.begin(), turns.end(), starts_.begin() + 1);
  }

  [[nodiscard]] Draw draw(std::uint64_t sample) const override {
    const auto after = std::ranges::upper_bound(starts_, sample % starts_.back());
    const auto source = static_cast<std::size_t>(after - starts_.begin()) - 1;
    return {source, count(source, sample)};
  }

  [[nodiscard]] std::vector<std::uint64_t> counts(std::uint64_t samples) const override {
    std::vector<std::uint64_t> counts(starts_.size() - 1);
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = count(i, samples);
    return counts;
  }

 private:
  [[nodiscard]] std::uint64_t count(std::size_t source, std::uint64_t samples) const {
    const std::uint64_t begin = starts_[source];
    const std::uint64_t end = starts_[source + 1];
    return (samples / starts_.back() * (end - begin)) +
           (std::clamp(samples % starts_.back(), begin, end) - begin);
  }

  std::vector<std::uint64_t> starts_;
};

}  // namespace

std::unique_ptr<Mixture> weighted_mixture(const std::vector<Phase>& phases) {
  return std::make_unique<WeightedMixture>(phases);
}

std::unique_ptr<Mixture> mixture_in_turns(const std::vector<std::uint64_t>& turns) {
  return std::make_unique<MixtureInTurns>(turns);
}

}  // namespace tokenmill::loader
