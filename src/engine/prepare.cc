#include "engine/prepare.h"

#include <chrono>
#include <iostream>
#include <utility>

#include "base/quoting.h"
#include "base/stoppable_storage.h"
#include "engine/attempt.h"
#include "engine/crew/dispatcher.h"
#include "engine/earlier_run.h"
#include "engine/findings.h"
#include "engine/identity.h"
#include "engine/job_setup.h"
#include "engine/options.h"
#include "engine/output_folder.h"
#include "engine/phases.h"
#include "engine/planning.h"
#include "engine/publishing.h"
#include "engine/report.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

PrepareCallbacks with_defaults(PrepareCallbacks callbacks) {
  if (!callbacks.on_progress) callbacks.on_progress = [](const Progress&) {};
  if (!callbacks.on_warning) {
    callbacks.on_warning = [](const std::string& message) {
      std::cerr << "tokenmill: warning: " << message << '\n';
    };
  }
  return callbacks;
}

// One call of prepare(): plan, take the folder, run the tasks, publish.
class Run {
 public:
  Run(const std::vector<std::string>& arguments, const fs::path& out, const Tokenizer* tokenizer,
      const PrepareOptions& options, const PrepareCallbacks& callbacks, const EngineParts& parts)
      : callbacks_(with_defaults(callbacks)),
        job_(new_job(tokenizer, options, parts, callbacks_.on_warning)),
        inputs_(plan_inputs(arguments, out, parts, callbacks_, *job_)),
        manifest_(manifest_before_work(*job_, parts)),
        meters_(job_->stages.size()),
        dispatcher_(dispatcher_for(parts.crew)),
        phases_(*job_, meters_, callbacks_.on_progress, dispatcher_.get()),
        local_(stoppable(*parts.storage, [this] { phases_.show_again(); })),
        folder_(out, *local_, job_->options.tmp_dir) {
    job_->layout = folder_.layout();
    job_->staging = folder_.staging();
  }

  PrepareReport finish() {
    if (!take_folder()) {
      facts_.already_finished = true;
      facts_.kept_shards = manifest_.shards.size();
      return report();
    }
    for (const std::string& field : job_->format.unsampled) {
      warn("none of the first records has the field \"" + printable(field) +
           "\"; check its spelling in --keep-fields");
    }
    const Ledger ledger = run_all_tasks();
    if (ledger.total.counts.documents == 0) {
      if (job_->dedup.is_on()) folder_.keep_only({});  // Or the next try would need --overwrite.
      throw no_documents(*job_, ledger);
    }
    auto shards = job_->options.shuffle ? phases_.shuffle(ledger) : shards_in(ledger);
    publish(*job_, ledger, std::move(shards), phases_.join_logs(ledger), manifest_);
    PrepareReport result = report();
    commit_file(job_->staging, job_->layout.report(), result.json);
    folder_.finish(to_json(manifest_, job_->options));
    for (const std::string& warning : warnings_about(*job_, ledger, manifest_.shards))
      warn(warning);
    return result;
  }

 private:
  void warn(const std::string& message) const { callbacks_.on_warning(message); }

  // Null if the tasks run in this process.
  std::unique_ptr<Dispatcher> dispatcher_for(Crew* crew) {
    const Runner runner = job_->options.runner;
    if (runner == Runner::kThreads || runner == Runner::kSingle) return nullptr;
    const std::string flag = "--runner " + std::string(runner_name(runner));
    if (crew == nullptr) {
      throw UsageError(flag + " needs the tokenmill command or the Python package");
    }
    if (const InputFile* const input = first_read_once(job_->plan)) {
      throw UsageError("under " + flag + " each worker opens the inputs itself, and " +
                       printable(input->path.native()) +
                       " exists only in this process; save it to a file, or use --runner threads");
    }
    return std::make_unique<Dispatcher>(*job_, meters_, *crew, callbacks_.on_warning);
  }

  // Returns false if it holds this run, finished.
  bool take_folder() {
    if (!manifest_.tokenizer.template_checksum.empty()) folder_.claim_template();
    const OutputFolder::Holds holds = folder_.survey(inputs_.local_files);
    const InputFile* const read_once = first_read_once(job_->plan);
    if (job_->options.overwrite) {
      folder_.clear();
    } else if (holds != OutputFolder::Holds::kNoShards && read_once != nullptr) {
      throw file_error(job_->layout.root,
                       "it holds an earlier run, and " + read_once->path.native() +
                           " can be read only once, so it can't be resumed or compared; "
                           "choose another folder, or pass --overwrite to start over");
    } else if (holds == OutputFolder::Holds::kFinishedRun) {
      manifest_ = check_finished_run(*job_, manifest_);
      folder_.tidy();
      return false;
    } else if (holds == OutputFolder::Holds::kUnfinishedRun) {
      take_over();
    } else {
      folder_.refuse_other_files();
      folder_.clear();
    }
    folder_.begin(identity_json(*job_, manifest_));
    return true;
  }

  void take_over() {
    UnfinishedRun earlier = check_unfinished_run(*job_, manifest_);
    for (const std::string& warning : earlier.warnings) warn(warning);
    job_->skipped.merge(earlier.skipped);
    // Before the new identity, which would hide that a file once skipped has been mended.
    folder_.note(job_->layout.skipped(), to_stored(job_->skipped));
  }

  Ledger run_all_tasks() {
    Attempt attempt(*job_, folder_, meters_);
    if (attempt.kept_shards() > 0) {
      warn("resuming an unfinished run in " + printable(job_->layout.root.native()) + ": keeping " +
           counted(attempt.kept_shards(), "shard"));
    }
    Ledger ledger = attempt.finish(phases_);
    phases_.show_tasks(false);
    facts_.kept_shards = attempt.kept_shards();
    return ledger;
  }

  PrepareReport report() {
    facts_.workers = job_->workers;
    if (dispatcher_) facts_.crew = dispatcher_->facts();
    facts_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    facts_.phase_seconds = phases_.phase_seconds();
    facts_.passed_over = std::move(inputs_.passed_over);
    return {.counts = manifest_.counts, .json = report_json(*job_, manifest_, meters_, facts_)};
  }

  // Each is made from those above it.
  Clock::time_point start_ = Clock::now();
  PrepareCallbacks callbacks_;
  std::unique_ptr<Job> job_;
  PlannedInputs inputs_;
  Manifest manifest_;
  Meters meters_;
  std::unique_ptr<Dispatcher> dispatcher_;
  Phases phases_;
  std::unique_ptr<Storage> local_;
  OutputFolder folder_;
  RunFacts facts_;
};

}  // namespace

PrepareReport prepare(const std::vector<std::string>& inputs, const fs::path& out,
                      const Tokenizer* tokenizer, const PrepareOptions& options,
                      const PrepareCallbacks& callbacks, const EngineParts& parts) {
  if (out.empty()) throw UsageError("the output folder's name is empty");
  try {
    return Run(inputs, out, tokenizer, options, callbacks, parts).finish();
  } catch (const fs::filesystem_error& error) {
    throw system_failure(error.path1(), "use it", error.code().value());
  }
}

PrepareReport prepare(const std::vector<std::string>& inputs, const fs::path& out,
                      const Tokenizer& tokenizer, const PrepareOptions& options,
                      const PrepareCallbacks& callbacks) {
  return prepare(inputs, out, &tokenizer, options, callbacks, {});
}

PrepareReport prepare_text(const std::vector<std::string>& inputs, const fs::path& out,
                           const PrepareOptions& options, const PrepareCallbacks& callbacks) {
  return prepare(inputs, out, nullptr, options, callbacks, {});
}

}  // namespace tokenmill
