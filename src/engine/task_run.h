#pragma once

#include <functional>

#include "engine/job.h"
#include "engine/scheduler.h"

namespace tokenmill {

// The job's tasks, for run_tasks(). Each leaves its shards and their commit records on disk, and
// nothing else is kept of it. The job and the meters must outlive the result.
Work work_for(const Job& job, Meters& meters, std::function<void()> tick);

}  // namespace tokenmill
