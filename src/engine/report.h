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

// Under --runner processes or ray.
struct CrewFacts {
  unsigned workers = 0;  // 0 until they are started.
  unsigned threads = 0;  // Of each.
  double start_seconds = 0;
  std::uint64_t lost = 0;
  std::uint64_t peak_memory = 0;  // Of any one.
};

struct RunFacts {
  unsigned workers = 0;
  double seconds = 0;
  std::vector<std::pair<std::string_view, double>> phase_seconds;  // If there are several.
  std::size_t kept_shards = 0;
  bool already_finished = false;
  std::vector<std::filesystem::path> passed_over;
  CrewFacts crew;
};

// Of this process.
std::uint64_t peak_memory_bytes();

// report.json: the counts, and all that the manifest leaves out because it differs between runs.
std::string report_json(const Job& job, const Manifest& manifest, const Meters& meters,
                        const RunFacts& facts);

}  // namespace tokenmill
