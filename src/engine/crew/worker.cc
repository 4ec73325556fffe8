#include "engine/crew/worker.h"

#include <algorithm>
#include <utility>

#include "base/quoting.h"
#include "base/scratch_folder.h"
#include "base/stoppable_storage.h"
#include "engine/bad_files.h"
#include "engine/drop_log.h"
#include "engine/identity.h"
#include "engine/job_setup.h"
#include "engine/kept_work.h"
#include "engine/permit.h"
#include "engine/remote_storage.h"
#include "engine/report.h"
#include "formats/host.h"

namespace tokenmill {
namespace {

std::vector<std::uint64_t> values_of(Meters& meters) {
  std::vector<std::uint64_t> values;
  for (const auto* const counter : meters.counters()) values.push_back(*counter);
  return values;
}

SignedCorpus read_signed_corpus(const Job& job) {
  SignedCorpus corpus;
  for (Task task : job.plan.tasks) {
    task.signs = true;
    const std::vector<CommitRecord> records = read_records(job, task);
    corpus.add_task(job, records);
    if (records.back().tallies.back().cut) break;
  }
  return corpus;
}

std::unique_ptr<Job> briefed_job(const Briefing& briefing, const Tokenizer* tokenizer,
                                 const PrepareOptions& options, const EngineParts& parts) {
  const auto ignore = [](const std::string&) {};  // The driver has shown the warnings.
  std::unique_ptr<Job> job = new_job(tokenizer, options, parts, ignore);
  complete_job(briefing.schemas, parts, ignore, *job);
  return job;
}

}  // namespace

Worker::Worker(std::string_view briefing, const Tokenizer* tokenizer, const PrepareOptions& options,
               const EngineParts& parts, Share share)
    : briefing_(unpacked<Briefing>(briefing)),
      share_(share),
      machine_memory_(options.memory),
      job_(briefed_job(briefing_, tokenizer, options, parts)),
      inputs_(briefing_, *job_),
      meters_(job_->stages.size()),
      remote_(is_remote(briefing_.out) ? open_remote_storage(briefing_.out) : nullptr),
      storage_(remote_ ? remote_.get() : parts.storage),
      phases_(*job_, meters_, [this](const Progress&) { on_progress_(account()); }) {
  job_->workers = share.threads;
  job_->layout = {briefing_.out};
  job_->format = adopt_shard_format(job_->options, job_->token_bytes, briefing_.columns);
  check_folder();
  check_libraries(job_->libraries);
  check_libraries(job_->format.libraries);
  for (const std::uint64_t input : briefing_.probes) examine(input);
}

std::string Worker::run(std::string_view order_bytes,
                        std::function<void(const std::string&)> on_progress) {
  const auto order = unpacked<Order>(order_bytes);
  for (auto* const counter : meters_.counters()) *counter = 0;
  account_ = {};
  on_progress_ = std::move(on_progress);
  on_progress_(account());  // From here on, its death counts against the task.
  take_memory(share_.machine_threads);
  // So that the driver hears from it in steps that are all storage, such as joining the logs.
  const auto storage = stoppable(*storage_, [this] { phases_.show_again(); });
  std::optional<ScratchFolder> scratch;
  if (remote_) scratch.emplace(job_->options.tmp_dir);
  // Opening the folder makes an NFS client look for what other machines have changed in it.
  storage->sync_folder(job_->layout.unfinished());
  job_->staging = staging_under(*storage, order.permit, scratch ? scratch->path() : "");
  job_->skipped = parse_skipped_inputs(order.skipped, job_->layout.skipped());
  try {
    carry_out(order);
  } catch (const BadRange& bad) {
    account_.bad_range = to_stored(SkippedInputs{{bad.tally.input, bad.tally}});
  }
  account_.peak_memory = peak_memory_bytes();
  return account();
}

void Worker::check_folder() const {
  const std::filesystem::path path = job_->layout.identity();
  const std::string identity = storage_->find(path) ? storage_->read_all(path) : "";
  if (Checksum::of(identity) != briefing_.identity) {
    throw file_error(briefing_.out,
                     "this worker doesn't see the driver's run there; the output must be on a "
                     "folder that all nodes share, at the same path, or on s3://");
  }
  const std::string change = curation_change(parse_identity(identity, path), job_->options);
  if (change.empty()) return;
  throw Error("a file is not the one that the driver read (" + printable(change) +
              "); lists, models and evaluation sets must be the same on all nodes");
}

void Worker::check_libraries(std::string_view ours) const {
  const std::string theirs = ", " + briefing_.libraries + ", ";
  for (std::size_t at = 0; at < ours.size();) {
    const std::size_t end = std::min(ours.find(", ", at), ours.size());
    const std::string library(ours.substr(at, end - at));
    if (theirs.find(", " + library + ", ") == std::string::npos) {
      throw Error("this worker has " + printable(library) + ", but the driver has " +
                  printable(briefing_.libraries) + "; they must be the same on all nodes");
    }
    at = end + 2;
  }
}

// The fewer `tasks` there are to run side by side, the more each may have.
void Worker::take_memory(std::uint64_t tasks) {
  const std::uint64_t each =
      machine_memory_ / std::min<std::uint64_t>(share_.machine_threads, tasks);
  job_->options.memory =
      std::max<std::uint64_t>(each, 1) * std::min<std::uint64_t>(share_.threads, tasks);
}

void Worker::examine(std::uint64_t input) {
  inputs_.examine(input);
  if (Host* const host = job_->reading.host) check_libraries(host->libraries());
}

void Worker::carry_out(const Order& order) {
  if (order.kind == Order::Kind::kSign || order.kind == Order::Kind::kWrite) {
    run_task(order);
    return;
  }
  account_.kept = values_of(meters_);
  if (order.kind == Order::Kind::kResolve) {
    catch_up(order);
    const std::vector<ResolveTask> tasks = job_->resolver->tasks(order.step);
    take_memory(tasks.size());
    phases_.resolve(std::span(tasks).subspan(order.first, order.count));
  } else if (order.kind == Order::Kind::kShuffle) {
    if (!merge_) merge_.emplace(*job_, read_ledger(*job_, job_->plan.tasks).parts);
    phases_.shuffle_buckets(*merge_, order.first, order.count);
  } else {
    account_.logs = publish_logs(*job_, read_ledger(*job_, job_->plan.tasks));
  }
}

void Worker::run_task(const Order& order) {
  Task task = job_->plan.tasks.at(order.first);
  task.budget = order.budget;
  task.signs = order.kind == Order::Kind::kSign;
  const bool reads_spool = job_->dedup.is_on() && !task.signs;
  if (reads_spool) catch_up(order);
  const std::vector<CommitRecord> kept = kept_records(*job_, task);
  count_as_done(task, kept, meters_);
  account_.kept = values_of(meters_);
  if (!reads_spool && (kept.empty() || !kept.back().ends_task)) {
    for (const Range& range : task.ranges) {
      if (!job_->skipped.contains(range.input)) examine(range.input);
      phases_.show_again();
    }
  }
  phases_.run({&task, 1});
}

// With the steps of --dedup that come before the order.
void Worker::catch_up(const Order& order) {
  if (!job_->resolver || job_->resolver->corpus().basis() != order.signed_basis) {
    job_->resolver = std::make_shared<Resolver>(*job_, read_signed_corpus(*job_));
    steps_taken_up_ = 0;
  }
  if (job_->resolver->corpus().basis() != order.signed_basis) {
    throw file_error(job_->layout.unfinished(), "files changed in it; run the command again");
  }
  const std::vector<ResolveStep> steps = job_->resolver->steps();
  for (; steps_taken_up_ < steps.size(); ++steps_taken_up_) {
    if (order.kind == Order::Kind::kResolve && steps[steps_taken_up_] >= order.step) break;
    job_->resolver->take_up(steps[steps_taken_up_]);
  }
}

std::string Worker::account() {
  account_.counters = values_of(meters_);
  return packed(account_);
}

}  // namespace tokenmill
