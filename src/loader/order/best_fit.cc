#include "loader/order/best_fit.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

namespace tokenmill::loader {
namespace {

std::array<Extent, 1> sides_of(Extent piece) { return {piece}; }
std::array<Extent, 2> sides_of(const Pair& pair) { return {pair.chosen, pair.rejected}; }

template <typename Item>
std::uint64_t length_of(const Item& item) {
  return std::ranges::max(sides_of(item), {}, &Extent::length).length;
}

template <typename Item>
PackedRows best_fit_decreasing(std::vector<Item>& items, std::uint64_t capacity) {
  constexpr std::size_t kSides = std::tuple_size_v<decltype(sides_of(items[0]))>;
  struct Row {
    std::size_t extents = 0;
    std::array<std::uint64_t, kSides> filled{};
  };
  std::ranges::stable_sort(items, std::greater{}, [](const Item& item) { return length_of(item); });

  std::map<std::uint64_t, std::vector<std::size_t>> rows_with_room;
  std::vector<std::size_t> row_of(items.size());
  std::vector<Row> rows;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const auto tightest = rows_with_room.lower_bound(length_of(items[i]));
        tightest != rows_with_room.end()) {
      row_of[i] = tightest->second.back();
      tightest->second.pop_back();
      if (tightest->second.empty()) rows_with_room.erase(tightest);
    } else {
      row_of[i] = rows.size();
      rows.emplace_back();
    }
    Row& row = rows[row_of[i]];
    row.extents += kSides;
    for (std::size_t side = 0; side < kSides; ++side) {
      row.filled[side] += sides_of(items[i])[side].length;
    }
    const std::uint64_t room = capacity - std::ranges::max(row.filled);
    if (room != 0) rows_with_room[room].push_back(row_of[i]);
  }

  PackedRows packed{.extents = std::vector<Extent>(kSides * items.size()), .ends = {}};
  std::size_t start = 0;
  for (const Row& row : rows) {
    packed.ends.push_back(start);  // It reaches the row's end as the row is filled.
    start += row.extents;
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    for (const Extent side : sides_of(items[i])) packed.extents[packed.ends[row_of[i]]++] = side;
  }
  return packed;
}

}  // namespace

PackedRows best_fit(std::span<const Extent> documents, std::uint64_t capacity) {
  std::vector<Extent> pieces;
  for (const auto [begin, length] : documents) {
    for (std::uint64_t at = 0; at < length; at += capacity) {
      pieces.push_back({begin + at, std::min(capacity, length - at)});
    }
  }
  return best_fit_decreasing(pieces, capacity);
}

PackedRows best_fit_pairs(std::span<const Extent> sides, std::uint64_t capacity) {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < sides.size(); i += 2) pairs.push_back({sides[i], sides[i + 1]});
  return best_fit_decreasing(pairs, capacity);
}

PackedRows unpacked(std::span<const Extent> extents, std::size_t extents_a_row) {
  PackedRows rows{.extents = {extents.begin(), extents.end()}, .ends = {}};
  for (std::size_t end = extents_a_row; end <= extents.size(); end += extents_a_row) {
    rows.ends.push_back(end);
  }
  return rows;
}

}  // namespace tokenmill::loader
