#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tokenmill::loader {

// Tokens of one shard, counted from its start unless otherwise said.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t length = 0;
};

struct Pair {
  Extent chosen;
  Extent rejected;
};

struct PackedRows {
  std::vector<Extent> extents;
  std::vector<std::size_t> ends;  // Of each row, in `extents`.
};

// Documents are packed so many at a time, which bounds the memory.
inline constexpr std::size_t kPackedTogether = std::size_t{1} << 20;

// Best-fit decreasing. Only a document longer than a row is cut: into full rows and a rest.
PackedRows best_fit(std::span<const Extent> documents, std::uint64_t capacity);

// The same by each pair's longer side, which must fit. A row here stands for a chosen and a
// rejected one, and has the room of the fuller. `sides`, and each row's extents, are chosen and
// rejected in turn.
PackedRows best_fit_pairs(std::span<const Extent> sides, std::uint64_t capacity);

// In their order, and with their whole lengths, so that a reader knows how much it cuts off.
PackedRows unpacked(std::span<const Extent> extents, std::size_t extents_a_row = 1);

}  // namespace tokenmill::loader
