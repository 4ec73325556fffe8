#pragma once

#include <cstdint>
#include <vector>

#include "loader/run.h"

namespace tokenmill::loader {

// The documents of a step, for all ranks.
std::vector<TracedSpan> trace_step(const Run& run, std::uint64_t step);

}  // namespace tokenmill::loader
