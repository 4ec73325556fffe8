#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tokenmill::loader {

// Tokens of one shard.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t length = 0;
};

struct PackedRows {
  std::vector<Extent> extents;
  std::vector<std::size_t> ends;  // Of each row, in `extents`.
};

// A shard's documents are packed so many at a time, which bounds the memory.
inline constexpr std::size_t kPackedTogether = std::size_t{1} << 20;

// Best-fit decreasing. Only a document longer than a row is cut: into full rows and a rest.
PackedRows best_fit(std::span<const Extent> documents, std::uint64_t capacity);

}  // namespace tokenmill::loader
