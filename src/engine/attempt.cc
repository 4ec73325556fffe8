#include "engine/attempt.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/bad_files.h"
#include "engine/kept_work.h"
#include "engine/shuffle/merge.h"

namespace tokenmill {
namespace {

// The stored bytes of the ranges that need not be opened again.
std::uint64_t bytes_done(const Task& task, const std::vector<CommitRecord>& records) {
  if (records.empty()) return 0;
  const CommitRecord& last = records.back();
  const std::size_t done = task.range_of(last.tallies.back().input) + (last.ends_task ? 1 : 0);
  std::uint64_t bytes = 0;
  for (const Range& range : std::span(task.ranges).first(done)) bytes += range.end - range.begin;
  return bytes;
}

}  // namespace

Attempt::Attempt(Job& job, OutputFolder& folder, Meters& meters)
    : job_(&job), folder_(&folder), meters_(&meters), kept_(job.plan.tasks.size(), SIZE_MAX) {
  take_stock();
}

Ledger Attempt::finish(const RunTasks& run_tasks) {
  Ledger ledger = run_pass(run_tasks);
  while (skip_bad_inputs(ledger)) {
    folder_->note(job_->layout.skipped(), to_json(job_->skipped));
    take_stock();
    ledger = run_pass(run_tasks);
  }
  return ledger;
}

std::size_t Attempt::kept_shards() const {
  return kept_shuffled_ > 0 ? kept_shuffled_ : std::reduce(kept_.begin(), kept_.end());
}

void Attempt::take_stock() {
  std::vector<LedgerPart> spilled;
  std::set<std::filesystem::path> files;
  meters_->stored_bytes = meters_->documents = meters_->tokens = 0;
  job_->plan.tasks.front().budget = Budget::of(job_->options);
  bool can_keep = true;
  for (const Task& task : job_->plan.tasks) {
    const auto records = can_keep ? kept_records(*job_, task) : std::vector<CommitRecord>();
    std::size_t shards = 0;
    for (std::size_t part = 0; part < records.size(); ++part) {
      const std::string name = shard_name(task.number, part);
      add_files_of(job_->layout, name, records[part], files);
      if (job_->options.shuffle) spilled.push_back({name, records[part]});
      for (const ManifestShard& shard : records[part].shards) {
        ++shards;
        meters_->documents += shard.documents;
        meters_->tokens += shard.tokens;
      }
    }
    meters_->stored_bytes += bytes_done(task, records);
    kept_[task.number] = std::min(kept_[task.number], shards);
    if (task.budget.is_limited()) can_keep = hand_on_budget(task, records);
  }
  if (!spilled.empty()) kept_shuffled_ = ShuffleMerge(*job_, spilled).kept_shards(files).size();
  folder_->keep_only(files);
}

// Returns whether the task is done and the run goes on after it.
bool Attempt::hand_on_budget(const Task& task, const std::vector<CommitRecord>& records) const {
  std::vector<Task>& tasks = job_->plan.tasks;
  if (records.empty() || !records.back().ends_task || records.back().tallies.back().cut ||
      task.number + 1 == tasks.size()) {
    return false;
  }
  tasks[task.number + 1].budget = budget_after(task, records);
  return true;
}

Ledger Attempt::run_pass(const RunTasks& run_tasks) const {
  try {
    const std::span<const Task> tasks = job_->plan.tasks;
    if (tasks.front().budget.is_limited()) {
      // Where a task must stop depends on those before it. Its batches still run in parallel.
      for (const Task& task : tasks) {
        run_tasks({&task, 1});
        if (!hand_on_budget(task, kept_records(*job_, task))) break;
      }
    } else {
      run_tasks(tasks);
    }
  } catch (const BadRange& bad) {
    Tally tally = read_ledger(*job_, bad.task).inputs[bad.tally.input];
    tally.extend(bad.tally);
    fail_on(tally);
  }
  return read_ledger(*job_, job_->plan.tasks.size());
}

// Returns whether there were any.
bool Attempt::skip_bad_inputs(const Ledger& ledger) {
  const std::size_t before = job_->skipped.size();
  for (const Tally& tally : ledger.inputs) {
    if (why_bad(tally, job_->options).empty()) continue;
    if (job_->options.on_bad_file == OnBadFile::kFail) fail_on(tally);
    job_->skipped[tally.input] = tally;
  }
  return job_->skipped.size() > before;
}

void Attempt::fail_on(const Tally& tally) const {
  const std::string why = why_bad(tally, job_->options);
  folder_->note(job_->layout.blamed(), to_json(SkippedInputs{{tally.input, tally}}));
  throw bad_file_error(job_->plan.inputs[tally.input].path, why);
}

}  // namespace tokenmill
