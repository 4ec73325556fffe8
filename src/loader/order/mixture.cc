#include "loader/order/mixture.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>

namespace tokenmill::loader {
namespace {

// Each node of a binary tree deals its samples to its two children, as evenly as rounding allows.
// A node's rounding error of 1/2 reaches a source shrunk by the source's share of that node. In a
// Huffman tree those shares fall like 1, 1, 1/2, 1/3, 1/5, so a count is off by under 1.7 samples.
//
// `owed` is how far each source is behind its weight, in 2^-32 samples. Making that up keeps the
// errors of many phases from adding up, and a small weight from vanishing in each.
void add_deal(const Phase& phase, std::vector<Wide> owed, Mixture::Tables& tables) {
  using Entry = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> lightest;
  for (std::size_t i = 0; i < tables.sources; ++i) {
    if (phase.weights[i] != 0) lightest.emplace(phase.weights[i], i);
  }
  const std::size_t first_fork = tables.forks.size();
  while (lightest.size() > 1) {
    const auto [left_weight, left] = lightest.top();
    lightest.pop();
    const auto [right_weight, right] = lightest.top();
    lightest.pop();
    const std::uint64_t weight = left_weight + right_weight;
    const Wide lead = ((owed[left] * right_weight) - (owed[right] * left_weight)) >> 32;
    lightest.emplace(weight, owed.size());
    owed.push_back(owed[left] + owed[right]);
    tables.forks.push_back({lead + (weight / 2), left_weight, weight, left, right});
  }
  tables.deals.push_back({phase.start, first_fork, lightest.top().second});
}

// What each source gets of a deal's first `samples`. The root is the tree's last node.
std::vector<std::uint64_t> dealt(const Mixture::Tables& tables, const Deal& deal,
                                 std::uint64_t samples) {
  std::vector<std::uint64_t> counts(std::max(tables.sources, deal.root + 1));
  counts[deal.root] = samples;
  for (std::size_t node = deal.root; node >= tables.sources; --node) {
    const Fork& fork = tables.forks[deal.first_fork + node - tables.sources];
    counts[fork.left] = fork.to_left(counts[node]);
    counts[fork.right] = counts[node] - counts[fork.left];
  }
  counts.resize(tables.sources);
  return counts;
}

Wide divide_down(Wide a, Wide b) { return (a / b) - (a % b < 0 ? 1 : 0); }

}  // namespace

std::vector<std::uint64_t> Mixture::counts(std::uint64_t samples) const {
  const std::size_t sources = tables_.sources;
  if (tables_.deals.empty()) {
    std::vector<std::uint64_t> counts(sources);
    for (std::size_t i = 0; i < sources; ++i) counts[i] = tables_.count_in_turns(i, samples);
    return counts;
  }
  const std::size_t number = tables_.deal_of(samples);
  const Deal& deal = tables_.deals[number];
  std::vector<std::uint64_t> counts = dealt(tables_, deal, samples - deal.start);
  for (std::size_t i = 0; i < sources; ++i) counts[i] += tables_.before[(number * sources) + i];
  return counts;
}

std::unique_ptr<Mixture> weighted_mixture(const std::vector<Phase>& phases) {
  Mixture::Tables tables{.sources = phases[0].weights.size()};
  std::vector<Wide> owed(tables.sources);
  std::vector<std::uint64_t> before(tables.sources);
  for (std::size_t p = 0; p < phases.size(); ++p) {
    add_deal(phases[p], owed, tables);
    tables.before.insert(tables.before.end(), before.begin(), before.end());
    if (p + 1 == phases.size()) break;
    const Weights& weights = phases[p].weights;
    const std::uint64_t length = phases[p + 1].start - phases[p].start;
    const std::uint64_t total = std::reduce(weights.begin(), weights.end());
    const std::vector<std::uint64_t> counts = dealt(tables, tables.deals.back(), length);
    for (std::size_t i = 0; i < owed.size(); ++i) {
      const Wide behind = (Wide{length} * weights[i]) - (Wide{counts[i]} * total);
      owed[i] += divide_down(behind * (Wide{1} << 32), total);
      before[i] += counts[i];
    }
  }
  return std::make_unique<Mixture>(std::move(tables));
}

std::unique_ptr<Mixture> mixture_in_turns(const std::vector<std::uint64_t>& turns) {
  Mixture::Tables tables{.sources = turns.size()};
  tables.turns.resize(turns.size() + 1);
  std::partial_sum(turns.begin(), turns.end(), tables.turns.begin() + 1);
  return std::make_unique<Mixture>(std::move(tables));
}

}  // namespace tokenmill::loader
