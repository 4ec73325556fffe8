#pragma once

#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill::loader {

// Throws UsageError, naming the option as Python spells it.
void check_options(const std::vector<LoaderSource>& sources, const LoaderOptions& options);

// Those that can be checked only once the sources are open.
void check_sample_size(const LoaderOptions& options, std::uint64_t rows_a_sample);

}  // namespace tokenmill::loader
