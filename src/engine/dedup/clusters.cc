#include "engine/dedup/clusters.h"

#include <algorithm>
#include <bit>

#include "engine/dedup/sorter.h"

namespace tokenmill {
namespace {

using Links = Tape<3>;

// Union-find in which a tree's root is its earliest document.
class Forest {
 public:
  // With its share of the index, while that is being doubled.
  static constexpr std::uint64_t kBytesInNode = 48;

  explicit Forest(Workspace& workspace) : workspace_(&workspace) {}

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  // Otherwise each link waits for the memory four times. As a call, g++ would drop it for having no
  // effect.
  [[gnu::always_inline]] void prefetch(std::span<const Link> links) const {
    if (index_.empty()) return;
    for (const Link& link : links) {
      for (const int end : {0, 1}) __builtin_prefetch(&index_[home_of(link[end])]);
    }
    for (const Link& link : links) {
      for (const int end : {0, 1}) {
        const std::uint32_t node = index_[home_of(link[end])];
        if (node != kNone) __builtin_prefetch(&nodes_[node]);
      }
    }
  }

  void add(const Link& link) {
    workspace_->pulse();
    const std::uint32_t earlier = node_of(link[1]);
    nodes_[earlier].line = link[2];
    std::uint32_t first = root_of(earlier);
    std::uint32_t second = root_of(node_of(link[0]));
    if (nodes_[second].document < nodes_[first].document) std::swap(first, second);
    nodes_[second].parent = first;
  }

  // Gives a link to its root for each other document, and forgets them all.
  void move_to(Sorter<3>& links) {
    index_ = std::vector<std::uint32_t>();
    for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
      workspace_->pulse();
      const Node& root = nodes_[root_of(i)];
      if (nodes_[i].parent != i) links.add({nodes_[i].document, root.document, root.line});
    }
    nodes_ = Buffer<Node>();
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Node {
    std::uint64_t document;
    std::uint64_t line;  // Known if some link leads to it, as one does to every root.
    std::uint32_t parent;
  };

  [[nodiscard]] std::size_t home_of(std::uint64_t document) const {
    return (document * 0x9E3779B97F4A7C15) >> (64 - std::countr_zero(index_.size()));
  }

  std::uint32_t& slot_of(std::uint64_t document) {
    std::size_t at = home_of(document);
    while (index_[at] != kNone && nodes_[index_[at]].document != document) {
      at = (at + 1) & (index_.size() - 1);
    }
    return index_[at];
  }

  std::uint32_t node_of(std::uint64_t document) {
    if (2 * nodes_.size() >= index_.size()) {
      index_.assign(std::max<std::size_t>(2 * index_.size(), 64), kNone);
      for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
        workspace_->pulse();
        slot_of(nodes_[i].document) = i;
      }
    }
    std::uint32_t& slot = slot_of(document);
    if (slot == kNone) {
      slot = nodes_.size();
      nodes_.push_back({.document = document, .line = 0, .parent = slot});
    }
    return slot;
  }

  std::uint32_t root_of(std::uint32_t node) {
    while (nodes_[node].parent != node) {
      node = nodes_[node].parent = nodes_[nodes_[node].parent].parent;
    }
    return node;
  }

  Workspace* workspace_;
  Buffer<Node> nodes_;
  std::vector<std::uint32_t> index_;
};

// Finds documents, which must be asked for in order, among sorted links to roots.
class Roots {
 public:
  explicit Roots(const Links& links) : reader_(links), link_(reader_.next()) {}

  // The root and its line. They are those given if the document is linked to none.
  Record<2> of(std::uint64_t document, std::uint64_t line) {
    while (link_ != nullptr && (*link_)[0] < document) link_ = reader_.next();
    if (link_ == nullptr || (*link_)[0] != document) return {document, line};
    return {(*link_)[1], (*link_)[2]};
  }

 private:
  Links::Reader reader_;
  const Link* link_;
};

// At any time it holds two things, each a forest or a sorter, of half the memory.
class Solver {
 public:
  Solver(Workspace& workspace, std::uint64_t memory)
      : workspace_(&workspace),
        half_(memory / 2),
        most_nodes_(std::clamp<std::uint64_t>(half_ / Forest::kBytesInNode, 256, 1U << 30)) {}

  // Returns whether the result is solved. If not, it is fewer links with the same clusters.
  bool absorb(const std::function<void(const TakeLink&)>& give_links, Sorter<3>& result) const {
    Forest forest(*workspace_);
    bool all_fit = true;
    constexpr std::size_t kLinksAtOnce = 64;
    std::vector<Link> waiting;
    const auto add_waiting = [&] {
      forest.prefetch(waiting);
      for (const Link& link : waiting) {
        if (forest.size() >= most_nodes_) {
          forest.move_to(result);
          all_fit = false;
        }
        forest.add(link);
      }
      waiting.clear();
    };
    give_links([&](const Link& link) {
      waiting.push_back(link);
      if (waiting.size() == kLinksAtOnce) add_waiting();
    });
    add_waiting();
    forest.move_to(result);
    return all_fit;
  }

  // From sorted links to sorted links to roots.
  Links solve(const Links& links, std::uint64_t begin, std::uint64_t end) {
    if (2 * (end - begin) <= most_nodes_) {
      Sorter<3> solved(*workspace_, half_);
      const auto give_links = [&](const TakeLink& take) {
        for (Links::Reader reader(links, begin, end); const Link* link = reader.next();)
          take(*link);
      };
      absorb(give_links, solved);
      return recorded(solved);
    }
    const std::uint64_t middle = begin + ((end - begin) / 2);
    const Links first = solve(links, begin, middle);
    const Links rest = between_roots(Links::Reader(links, middle, end), first);
    return joined(first, solve(rest, 0, rest.size()));
  }

  Links recorded(Sorter<3>& sorter) const {
    Links links(*workspace_);
    while (const Link* const link = sorter.next()) links.add(*link);
    return links;
  }

 private:
  // The links, with each end moved to its root in `solved`. A link's later end can become the
  // earlier one only by moving, and then its line is known.
  Links between_roots(Links::Reader links, const Links& solved) {
    Sorter<4> by_earlier(*workspace_, half_);
    for (Roots roots(solved); const Link* const link = links.next();) {
      const auto [root, line] = roots.of((*link)[0], 0);
      by_earlier.add({(*link)[1], (*link)[2], root, line});
    }
    Sorter<3> moved(*workspace_, half_);
    for (Roots roots(solved); const Record<4>* const link = by_earlier.next();) {
      const Record<2> one = roots.of((*link)[0], (*link)[1]);
      const Record<2> other{(*link)[2], (*link)[3]};
      if (one[0] == other[0]) continue;
      const auto [earlier, later] = std::minmax(one, other);
      moved.add({later[0], earlier[0], earlier[1]});
    }
    return recorded(moved);
  }

  // `second` links only what are roots in `first`, or not in it.
  Links joined(const Links& first, const Links& second) {
    Sorter<3> by_root(*workspace_, half_);
    for (Links::Reader reader(first); const Link* const link = reader.next();) {
      by_root.add({(*link)[1], (*link)[2], (*link)[0]});
    }
    Sorter<3> both(*workspace_, half_);
    for (Roots roots(second); const Record<3>* const link = by_root.next();) {
      const auto [root, line] = roots.of((*link)[0], (*link)[1]);
      both.add({(*link)[2], root, line});
    }
    for (Links::Reader reader(second); const Link* const link = reader.next();) both.add(*link);
    return recorded(both);
  }

  Workspace* workspace_;
  std::uint64_t half_;
  std::uint64_t most_nodes_;
};

}  // namespace

void find_clusters(Workspace& workspace, std::uint64_t memory,
                   const std::function<void(const TakeLink&)>& give_links, const TakeLink& take) {
  Solver solver(workspace, memory);
  std::optional<Sorter<3>> absorbed(std::in_place, workspace, memory / 2);
  if (solver.absorb(give_links, *absorbed)) {
    while (const Link* const link = absorbed->next()) take(*link);
    return;
  }
  const Links links = solver.recorded(*absorbed);
  absorbed.reset();
  const Links solved = solver.solve(links, 0, links.size());
  for (Links::Reader reader(solved); const Link* const link = reader.next();) take(*link);
}

}  // namespace tokenmill
