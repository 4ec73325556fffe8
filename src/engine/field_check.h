#pragma once

#include <string>
#include <vector>

#include "engine/job.h"

namespace tokenmill {

// Warnings of an --id-field or --domain-field that the first input's first records don't bear out.
// The counts at the end of a run tell the same, but hours later.
std::vector<std::string> doubts_about_fields(const Job& job);

}  // namespace tokenmill
