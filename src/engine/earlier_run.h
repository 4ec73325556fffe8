#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/commit_record.h"
#include "engine/job.h"
#include "engine/manifest.h"

// Whether what the output folder already holds is this job's. Both functions take the manifest as
// planned, and throw an Error that names the difference.

namespace tokenmill {

// Returns the folder's own manifest.
Manifest check_finished_run(const Job& job, Manifest planned);

struct UnfinishedRun {
  SkippedInputs skipped;  // Those it had found to be bad, if they still are.
  std::vector<std::string> warnings;
};

// An input may have changed only if no shard has its documents, or if it was found to be bad: so
// mending a file doesn't cost the whole run. task_basis() then voids what was made of the old one.
UnfinishedRun check_unfinished_run(const Job& job, const Manifest& planned);

}  // namespace tokenmill
