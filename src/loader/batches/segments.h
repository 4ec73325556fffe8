#pragma once

#include <cstdint>

// Rows, told by where their tokens lie. Kernels read these.

namespace tokenmill::loader {

inline constexpr std::int64_t kIgnoredLabel = -100;

// Tokens of one document, at least one. Segments lie end to end on a line, where each goes from its
// `place` to the next one's.
struct Segment {
  static constexpr std::uint64_t kNoMarks = ~std::uint64_t{0};

  std::uint64_t place = 0;
  std::uint64_t tokens_at = 0;  // In bytes, and a multiple of `width`.
  std::uint64_t marks_at = kNoMarks;
  std::uint32_t width = 0;
  std::uint32_t is_signed = 0;
};

// A stretch of that line, and the segments that overlap it. A row of padding has neither.
struct RowSpan {
  std::uint64_t place = 0;
  std::uint64_t first_segment = 0;
  std::uint32_t length = 0;
  std::uint32_t segments = 0;
};

}  // namespace tokenmill::loader
