#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/job.h"
#include "engine/manifest.h"

namespace tokenmill {

struct RunFacts {
  unsigned workers = 0;
  double seconds = 0;
  std::vector<std::pair<std::string_view, double>> phase_seconds;  // If there are several.
  std::size_t kept_shards = 0;
  bool already_finished = false;
  std::vector<std::filesystem::path> passed_over;
};

// report.json: the counts, and all that the manifest leaves out because it differs between runs.
std::string report_json(const Job& job, const Manifest& manifest, const Meters& meters,
                        const RunFacts& facts);

}  // namespace tokenmill
