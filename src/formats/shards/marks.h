#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/batch.h"
#include "tokenmill/training.h"

// A fine-tuning document has a Mark for each of its tokens.

namespace tokenmill {

using Marks = std::span<const std::uint8_t>;

// Beside a flat shard: the marks end to end, a byte each.
inline constexpr std::string_view kMaskExtension = ".mask";

inline Marks as_marks(std::string_view stored) {
  return {reinterpret_cast<const std::uint8_t*>(stored.data()), stored.size()};
}

// Those of the rows from `begin` up to `end`. Throws Error if the batch lacks them.
Marks marks_of(const Batch& batch, std::size_t begin, std::size_t end);

// What is wrong with one document's marks, to follow "document N ". Empty if they are sound.
std::string_view fault_in(Marks marks, Training training);

// Where a pair divides, in tokens from its start.
struct PairCuts {
  std::size_t prompt;    // What both conversations open with, as far as neither is trained.
  std::size_t rejected;  // The start of the second conversation.
};

// The marks must be sound.
PairCuts pair_cuts(std::span<const std::uint32_t> tokens, Marks marks);

}  // namespace tokenmill
