#pragma once

#include <cstdint>
#include <string>

#include "loader/run.h"

namespace tokenmill::loader {

// docs/loader.md describes it.
std::string write_state(const Run& run, std::uint64_t step);

struct Resumed {
  Course course;
  std::uint64_t step = 0;
};

// Throws Error if the state is damaged, or is not for this data and these options.
Resumed read_state(const std::string& state, const Corpus& corpus, bool new_weights);

}  // namespace tokenmill::loader
