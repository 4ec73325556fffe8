#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "stages/dedup_plan.h"

namespace tokenmill {

// One worker's. The keys are the same on any machine and instruction set.
class MinHasher {
 public:
  virtual ~MinHasher() = default;

  // Fills one well-mixed key for each band: two texts match if a band's keys are equal, and keys of
  // different bands never are, but by chance. Returns false if the text is shorter than a shingle.
  virtual bool band_keys(std::string_view text, std::span<std::uint64_t> keys) = 0;
};

std::unique_ptr<MinHasher> new_min_hasher(const DedupPlan& plan);

}  // namespace tokenmill
