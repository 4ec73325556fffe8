#pragma once

#include <string>
#include <vector>

#include "engine/commit_record.h"
#include "engine/job.h"

namespace tokenmill {

// A checksum of the task's ranges and of their files' stamps.
std::string task_basis(const Job& job, const Task& task);

// The commit records of the task's first shards, up to one that is not there, is not whole, or is
// not what this job would write. Needs nothing but the output folder, so any runner can retry a
// task by running it again.
std::vector<CommitRecord> kept_records(const Job& job, const Task& task);

// What the task has left once it has done `records`.
Budget budget_after(const Task& task, const std::vector<CommitRecord>& records);

}  // namespace tokenmill
