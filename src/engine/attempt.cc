#include "engine/attempt.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/bad_files.h"
#include "engine/kept_work.h"
#include "engine/shuffle/merge.h"

namespace tokenmill {
namespace {

// Returns whether the task is done and the run goes on after it.
bool hand_on_budget(std::vector<Task>& tasks, const Task& task,
                    const std::vector<CommitRecord>& records) {
  if (records.empty() || !records.back().ends_task || records.back().tallies.back().cut ||
      task.number + 1 == tasks.size()) {
    return false;
  }
  tasks[task.number + 1].budget = budget_after(task, records);
  return true;
}

std::vector<Task> signing_tasks(const Job& job) {
  if (!job.dedup.is_on()) return {};
  std::vector<Task> tasks = job.plan.tasks;
  for (Task& task : tasks) task.signs = true;
  // Which documents count towards --max-tokens is not known until all are signed.
  tasks.front().budget = {.records = Budget::of(job.options).records};
  return tasks;
}

}  // namespace

Attempt::Attempt(Job& job, OutputFolder& folder, Meters& meters)
    : job_(&job),
      folder_(&folder),
      meters_(&meters),
      signing_tasks_(signing_tasks(job)),
      signing_{&signing_tasks_, std::vector(signing_tasks_.size(), SIZE_MAX)},
      writing_{&job.plan.tasks, std::vector(job.plan.tasks.size(), SIZE_MAX)} {
  job.plan.tasks.front().budget = Budget::of(job.options);
  take_stock();
}

Ledger Attempt::finish(Runner& runner) {
  for (;;) {
    if (!job_->dedup.is_on() || deduplicate(runner)) {
      Ledger ledger = run_pass(job_->plan.tasks, runner);
      if (!skip_bad_inputs(ledger)) return ledger;
    }
    folder_->note(job_->layout.skipped(), to_stored(job_->skipped));
    take_stock();
  }
}

std::size_t Attempt::kept_shards() const {
  if (kept_shuffled_ > 0) return kept_shuffled_;
  const std::size_t written = std::reduce(writing_.kept.begin(), writing_.kept.end());
  return written > 0 ? written : std::reduce(signing_.kept.begin(), signing_.kept.end());
}

void Attempt::take_stock() {
  Files files;
  if (job_->dedup.is_on() && !take_stock_of_signing(files)) {
    std::ranges::fill(writing_.kept, 0);
    kept_shuffled_ = 0;
    folder_->keep_only(files);
    return;
  }
  std::vector<LedgerPart> spilled;
  take_stock_of(writing_, files, [&](const Task& task, const std::vector<CommitRecord>& records) {
    for (std::size_t part = 0; part < records.size(); ++part) {
      if (job_->options.shuffle) spilled.push_back({task.part_name(part), records[part]});
    }
  });
  if (!spilled.empty()) kept_shuffled_ = ShuffleMerge(*job_, spilled).kept_shards(files).size();
  folder_->keep_only(files);
}

// Returns whether all is signed, and then gives the job its resolver.
bool Attempt::take_stock_of_signing(Files& files) {
  job_->resolver.reset();
  SignedCorpus corpus;
  bool done = true;
  take_stock_of(signing_, files, [&](const Task&, const std::vector<CommitRecord>& records) {
    done = done && !records.empty() && records.back().ends_task;
    if (done) corpus.add_task(*job_, records);
  });
  if (!done) return false;
  job_->resolver = std::make_shared<Resolver>(*job_, std::move(corpus));
  job_->resolver->add_kept_files(files);
  return true;
}

// Visits the tasks up to the first whose budget isn't known.
void Attempt::take_stock_of(Pass& pass, Files& files, const Visit& visit) {
  meters_->stored_bytes = meters_->documents = meters_->tokens = 0;
  bool can_keep = true;
  for (const Task& task : *pass.tasks) {
    std::size_t& kept = pass.kept[task.number];
    if (!can_keep) {
      kept = 0;
      continue;
    }
    const std::vector<CommitRecord> records = kept_records(*job_, task);
    std::size_t shards = 0;
    for (std::size_t part = 0; part < records.size(); ++part) {
      add_files_of(job_->layout, task.part_name(part), records[part], files);
      const std::size_t listed = records[part].shards.size();
      shards += task.signs ? std::min<std::size_t>(listed, 1) : listed;
    }
    count_as_done(task, records, *meters_);
    kept = std::min(kept, shards);
    visit(task, records);
    if (task.budget.is_limited()) can_keep = hand_on_budget(*pass.tasks, task, records);
  }
}

// Returns false if an input turns out to be bad, since it must have no say in what is a duplicate.
bool Attempt::deduplicate(Runner& runner) {
  if (skip_bad_inputs(run_pass(signing_tasks_, runner))) return false;
  if (!job_->resolver) take_stock();
  if (!job_->resolver) {
    throw file_error(job_->layout.unfinished(), "files vanished from it; run the command again");
  }
  for (const ResolveStep step : job_->resolver->steps()) {
    runner.resolve(job_->resolver->tasks(step));
    job_->resolver->take_up(step);
  }
  return true;
}

Ledger Attempt::run_pass(std::vector<Task>& tasks, Runner& runner) const {
  try {
    if (tasks.front().budget.is_limited()) {
      // Where a task must stop depends on those before it. Its batches still run in parallel.
      for (const Task& task : tasks) {
        runner.run({&task, 1});
        if (!hand_on_budget(tasks, task, kept_records(*job_, task))) break;
      }
    } else {
      runner.run(tasks);
    }
  } catch (const BadRange& bad) {
    Tally tally = read_ledger(*job_, std::span(tasks).first(bad.task)).inputs[bad.tally.input];
    tally.extend(bad.tally);
    fail_on(tally);
  }
  return read_ledger(*job_, tasks);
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
  folder_->note(job_->layout.blamed(), to_stored(SkippedInputs{{tally.input, tally}}));
  throw bad_file_error(job_->plan.inputs[tally.input].path, why);
}

}  // namespace tokenmill
