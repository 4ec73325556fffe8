#pragma once

#include <functional>
#include <span>

#include "engine/job.h"
#include "engine/scheduler.h"

namespace tokenmill {

// As texts or conversations, whichever the job reads. The latter's size in tables is known only
// once they are parsed, and is then added to `table_bytes`.
std::unique_ptr<Source> open_records(const Job& job, const Range& range,
                                     std::atomic<std::uint64_t>& table_bytes);

// Tasks of one phase, for run_tasks(). Each leaves its shards and their commit records on disk, and
// goes on from those that it finds there. The job and the meters must outlive the result.
Work work_for(const Job& job, std::span<const Task> tasks, Meters& meters,
              std::function<void()> tick);

}  // namespace tokenmill
