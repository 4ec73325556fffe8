#pragma once

#include <functional>
#include <span>

#include "engine/job.h"
#include "engine/scheduler.h"

namespace tokenmill {

// Tasks of one phase, for run_tasks(). Each leaves its shards and their commit records on disk, and
// goes on from those that it finds there. The job and the meters must outlive the result.
Work work_for(const Job& job, std::span<const Task> tasks, Meters& meters,
              std::function<void()> tick);

}  // namespace tokenmill
