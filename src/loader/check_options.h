#pragma once

#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill::loader {

// Throws UsageError, naming the option as Python spells it.
void check_options(const std::vector<LoaderSource>& sources, const LoaderOptions& options);

}  // namespace tokenmill::loader
