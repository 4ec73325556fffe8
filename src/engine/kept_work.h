#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "engine/commit_record.h"
#include "engine/job.h"

namespace tokenmill {

// A checksum of the task's ranges and of their files' stamps, and of what --dedup has signed.
std::string task_basis(const Job& job, const Task& task);

// The commit records of the task's first shards, up to one that is not there, is not whole, or is
// not what this job would write. Needs nothing but the output folder, so any runner can retry a
// task by running it again.
std::vector<CommitRecord> kept_records(const Job& job, const Task& task);

// The first of any task's commit records: those that have `basis`, and whose files are there.
std::vector<CommitRecord> whole_records(
    const Job& job, const std::string& basis,
    const std::function<std::string(std::uint64_t)>& name_of_part);

// Durably.
void commit_record(const Job& job, const std::string& name, const CommitRecord& record);

// For a file in Layout::unfinished() that was found damaged: voids its commit record, so that its
// task runs again, and throws. No input is to blame.
[[noreturn]] void disown_damaged(const Job& job, const std::filesystem::path& file);

// The record's own file, and all that it names.
void add_files_of(const Layout& layout, const std::string& name, const CommitRecord& record,
                  std::set<std::filesystem::path>& files);

// Adds to the meters what the task will not count when it goes on after `records`.
void count_as_done(const Task& task, const std::vector<CommitRecord>& records, Meters& meters);

// What the task has left once it has done `records`.
Budget budget_after(const Task& task, const std::vector<CommitRecord>& records);

}  // namespace tokenmill
