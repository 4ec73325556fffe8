#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "stages/dedup_plan.h"
#include "stages/stage.h"

namespace tokenmill {

// A row's hashes. Each is empty if its kind is off, or the row is dropped.
struct RowHashes {
  // In a paragraph's second word, the bits that hold its number.
  static constexpr std::uint64_t kParagraphNumber = UINT32_MAX;

  std::span<const std::uint64_t> exact;       // Two words.
  std::span<const std::uint64_t> bands;       // A word each. None if the text is too short.
  std::span<const std::uint64_t> paragraphs;  // Two words for each that is long enough.

  static RowHashes of(const Batch& batch, std::size_t row);
};

// Fills Batch::keys.
std::unique_ptr<Stage> sign_stage(const DedupPlan& plan);

}  // namespace tokenmill
