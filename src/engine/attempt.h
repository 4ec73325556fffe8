#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "engine/job.h"
#include "engine/ledger.h"
#include "engine/output_folder.h"

namespace tokenmill {

// One process's go at a job: all tasks are brought to their end, from wherever they were left.
// Under --on-bad-file skip, tasks don't judge. A file is found to be bad from the ledger, and then
// a second pass redoes the shards that it had a part in.
class Attempt {
 public:
  // Runs each of some tasks once. This is all that differs between runners.
  using RunTasks = std::function<void(std::span<const Task>)>;

  // Removes from the folder all that can't be kept, and sets the meters to what can.
  Attempt(Job& job, OutputFolder& folder, Meters& meters);

  // Adds to the job's skipped inputs, or throws Error for the first bad one.
  Ledger finish(const RunTasks& run_tasks);

  // How many shards are from earlier attempts. Until a shuffle has any, its spills count.
  [[nodiscard]] std::size_t kept_shards() const;

 private:
  void take_stock();
  bool hand_on_budget(const Task& task, const std::vector<CommitRecord>& records) const;
  Ledger run_pass(const RunTasks& run_tasks) const;
  bool skip_bad_inputs(const Ledger& ledger);
  [[noreturn]] void fail_on(const Tally& tally) const;

  Job* job_;
  OutputFolder* folder_;
  Meters* meters_;
  std::vector<std::size_t> kept_;  // For each task.
  std::size_t kept_shuffled_ = 0;
};

}  // namespace tokenmill
