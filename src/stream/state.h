#pragma once

#include <cstdint>
#include <string>

#include "stream/cursor.h"

namespace tokenmill::stream {

// Where a rank is, after the batches that it has handed out.
struct Place {
  std::uint64_t step = 0;
  std::uint64_t samples = 0;  // Like the step, the same on every rank.
  Cursor cursor{};
  std::uint64_t used = 0;  // The samples from the cursor on. They may be more than its chunk has.
};

std::string write_state(const Course& course, const Place& place);

// Throws Error, naming what changed. Another rank's state gives the same step, counted from the
// start of the lap, and a warning.
Place read_state(const std::string& state, const Course& course, const Warn& warn);

}  // namespace tokenmill::stream
