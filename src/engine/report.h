#pragma once

#include <string>

#include "engine/job.h"
#include "engine/manifest.h"

namespace tokenmill {

// report.json: the counts, and all that the manifest leaves out because it differs between runs.
std::string report_json(const Job& job, const Manifest& manifest, const Meters& meters,
                        unsigned workers, double seconds);

}  // namespace tokenmill
