#pragma once

#include <cstdint>

#include "base/batch.h"
#include "engine/commit_record.h"

// How one record is accounted for.

namespace tokenmill {

// All but its tokens. Returns how many rows have now met its fate: kept, or dropped for its reason.
std::uint64_t count_row(const Row& row, Counts& counts);

// `line` counts from 1, in the tally's range.
void count_reject(const Reject& reject, std::uint64_t line, Tally& tally);

}  // namespace tokenmill
