#include "loader/order/best_fit.h"

#include <algorithm>
#include <functional>
#include <map>

namespace tokenmill::loader {

PackedRows best_fit(std::span<const Extent> documents, std::uint64_t capacity) {
  std::vector<Extent> pieces;
  for (const auto [begin, length] : documents) {
    for (std::uint64_t at = 0; at < length; at += capacity) {
      pieces.push_back({begin + at, std::min(capacity, length - at)});
    }
  }
  std::ranges::stable_sort(pieces, std::greater{}, &Extent::length);

  std::map<std::uint64_t, std::vector<std::size_t>> rows_with_room;
  std::vector<std::size_t> row_of(pieces.size());
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    std::uint64_t room = capacity;
    if (const auto tightest = rows_with_room.lower_bound(pieces[i].length);
        tightest != rows_with_room.end()) {
      room = tightest->first;
      row_of[i] = tightest->second.back();
      tightest->second.pop_back();
      if (tightest->second.empty()) rows_with_room.erase(tightest);
    } else {
      row_of[i] = sizes.size();
      sizes.push_back(0);
    }
    ++sizes[row_of[i]];
    if (room > pieces[i].length) rows_with_room[room - pieces[i].length].push_back(row_of[i]);
  }

  PackedRows rows{.extents = std::vector<Extent>(pieces.size()), .ends = {}};
  std::size_t start = 0;
  for (const std::size_t size : sizes) {
    rows.ends.push_back(start);  // It reaches the row's end as the row is filled.
    start += size;
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) rows.extents[rows.ends[row_of[i]]++] = pieces[i];
  return rows;
}

}  // namespace tokenmill::loader
