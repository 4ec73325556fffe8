#pragma once

#include <cstddef>
#include <cstdint>

#include "base/lesser.h"
#include "loader/order/permutation.h"

// Which source a sample comes from, over flat tables. A table is anything with [] and size(), so
// that kernels run this too.

namespace tokenmill::loader {

struct Draw {
  std::size_t source = 0;
  std::uint64_t number = 0;  // How many of the earlier samples are from that source.
};

// A node of a binary tree, which deals its samples to its two children. Node number sources + i is
// fork i, and lower numbers are the sources.
struct Fork {
  Wide bias;
  std::uint64_t left_weight;
  std::uint64_t weight;
  std::size_t left;
  std::size_t right;

  [[nodiscard]] TOKENMILL_ANYWHERE std::uint64_t to_left(std::uint64_t samples) const {
    const Wide share = ((Wide{samples} * left_weight) + bias) / weight;
    if (share < 0) return 0;
    return share > Wide{samples} ? samples : static_cast<std::uint64_t>(share);
  }
};

// The tree that deals the samples from `start` on.
struct Deal {
  std::uint64_t start;
  std::size_t first_fork;
  std::size_t root;
};

// With no deals, the sources take turns.
template <template <typename> typename Table>
struct DrawTables {
  std::size_t sources = 0;
  Table<Deal> deals{};
  Table<Fork> forks{};
  Table<std::uint64_t> before{};  // For each deal, each source's count at its start.
  Table<std::uint64_t> turns{};   // Where each source's starts in a round, and then the end.

  [[nodiscard]] TOKENMILL_ANYWHERE std::size_t deal_of(std::uint64_t sample) const {
    return last_where(0, deals.size(), [&](std::uint64_t i) { return deals[i].start <= sample; });
  }

  [[nodiscard]] TOKENMILL_ANYWHERE std::uint64_t count_in_turns(std::size_t source,
                                                                std::uint64_t samples) const {
    const std::uint64_t begin = turns[source];
    const std::uint64_t length = turns[source + 1] - begin;
    const std::uint64_t rest = samples % turns[sources];
    return (samples / turns[sources] * length) + lesser(rest - lesser(rest, begin), length);
  }

  [[nodiscard]] TOKENMILL_ANYWHERE Draw draw(std::uint64_t sample) const {
    if (deals.size() == 0) {
      const std::uint64_t rest = sample % turns[sources];
      const std::size_t source =
          last_where(0, sources, [&](std::uint64_t i) { return turns[i] <= rest; });
      return {source, count_in_turns(source, sample)};
    }
    const std::size_t number = deal_of(sample);
    const Deal& deal = deals[number];
    sample -= deal.start;
    std::size_t node = deal.root;
    while (node >= sources) {
      const Fork& fork = forks[deal.first_fork + node - sources];
      const std::uint64_t earlier = fork.to_left(sample);
      const bool is_left = fork.to_left(sample + 1) > earlier;
      node = is_left ? fork.left : fork.right;
      sample = is_left ? earlier : sample - earlier;
    }
    return {node, before[(number * sources) + node] + sample};
  }
};

}  // namespace tokenmill::loader
