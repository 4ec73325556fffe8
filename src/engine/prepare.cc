#include "engine/prepare.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>
#include <utility>

#include "base/cpus.h"
#include "base/quoting.h"
#include "base/stoppable_storage.h"
#include "engine/attempt.h"
#include "engine/bad_files.h"
#include "engine/drop_log.h"
#include "engine/earlier_run.h"
#include "engine/findings.h"
#include "engine/identity.h"
#include "engine/ledger.h"
#include "engine/manifest.h"
#include "engine/options.h"
#include "engine/planning.h"
#include "engine/report.h"
#include "engine/shuffle/merge.h"
#include "engine/side_by_side.h"
#include "engine/task_run.h"
#include "stages/curation.h"
#include "stages/dedup/paragraphs.h"
#include "stages/dedup/signer.h"
#include "tokenizer/eos.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

ManifestTokenizer describe(const TokenizerModel& model, std::optional<TokenId> eos) {
  const TokenizerInfo& info = model.info();
  const auto token = [&model](TokenId id) {
    return ManifestToken{.id = id, .token = model.id_to_token(id).value_or("")};
  };
  ManifestTokenizer described;
  described.name = info.files.name;
  described.fingerprint = info.fingerprint;
  described.checksum = Checksum::of(info.files.json);
  if (!info.files.config.empty()) described.config_checksum = Checksum::of(info.files.config);
  described.vocab_size = info.vocab_size;
  if (!info.prefix.empty()) described.bos = token(info.prefix.front());
  if (!info.suffix.empty()) described.eos = token(info.suffix.back());
  if (eos) described.eos = token(*eos);
  return described;
}

PrepareCallbacks with_defaults(PrepareCallbacks callbacks) {
  if (!callbacks.on_progress) callbacks.on_progress = [](const Progress&) {};
  if (!callbacks.on_warning) {
    callbacks.on_warning = [](const std::string& message) {
      std::cerr << "tokenmill: warning: " << message << '\n';
    };
  }
  return callbacks;
}

// Under a limit, the bytes that the run looks set to read.
std::uint64_t bytes_expected(const Progress& now, const Budget& budget) {
  const double done =
      std::max(static_cast<double>(now.documents) / static_cast<double>(budget.records),
               static_cast<double>(now.tokens) / static_cast<double>(budget.tokens));
  const auto read = static_cast<double>(now.bytes_read);
  if (read >= done * static_cast<double>(now.bytes_total)) return now.bytes_total;
  return static_cast<std::uint64_t>(read / done);
}

// Not an Error. The caller sees what stopped the run instead.
struct Stopped : std::exception {};

// One call of prepare(): plan, run the tasks, publish.
class Run {
 public:
  Run(const Tokenizer* tokenizer, const PrepareOptions& options, const PrepareCallbacks& callbacks,
      const EngineParts& parts)
      : model_(tokenizer != nullptr ? &tokenizer->model() : nullptr),
        callbacks_(with_defaults(callbacks)),
        parts_(&parts) {
    check_options(options);
    job_.options = options;
    job_.libraries = parts.libraries;
    manifest_.stages = parts.user_stages_record;
    job_.reading.text_field = options.text_field;
    job_.reading.id_field = options.id_field;
    job_.reading.domain_field = options.domain_field;
    job_.reading.input_format = options.input_format;
    job_.reading.encoding = options.encoding;
    job_.reading.text_split = options.text_split;
    job_.reading.batch_bytes = parts.batch_bytes;
    job_.reading.host = parts.host;
    request_fields(options, token_bytes(), job_.reading);
    job_.pulse = [this] { pulse(); };
    add_curating();
    if (const double fraction = options.val_fraction; fraction > 0) {
      job_.stages.push_back({"hold_out", [fraction] { return hold_out_stage(fraction); }});
    }
    model_ != nullptr ? add_tokenizing() : refuse_token_options(options);
  }

  PrepareReport run(const std::vector<std::string>& arguments, const fs::path& out) {
    if (out.empty()) throw UsageError("the output folder's name is empty");
    const std::vector<fs::path> local_files = plan(arguments, out);
    facts_.workers = job_.workers = std::max(threads(), 1U);

    shown_.bytes_total = job_.plan.bytes();
    const auto local = stoppable(*parts_->storage, [this] { callbacks_.on_progress(shown_); });
    OutputFolder folder(out, *local, job_.options.tmp_dir);
    job_.layout = folder.layout();
    job_.staging = folder.staging();
    Meters meters(job_.stages.size());
    const OutputFolder::Holds holds = folder.survey(local_files);
    if (job_.options.overwrite) {
      folder.clear();
    } else if (holds != OutputFolder::Holds::kNoShards && read_once() != nullptr) {
      throw file_error(out, "it holds an earlier run, and " + read_once()->path.native() +
                                " can be read only once, so it can't be resumed or compared; "
                                "choose another folder, or pass --overwrite to start over");
    } else if (holds == OutputFolder::Holds::kFinishedRun) {
      manifest_ = check_finished_run(job_, manifest_);
      folder.tidy();
      facts_.already_finished = true;
      facts_.kept_shards = manifest_.shards.size();
      return report(meters);
    } else if (holds == OutputFolder::Holds::kUnfinishedRun) {
      take_over(folder);
    } else {
      folder.refuse_other_files();
      folder.clear();
    }
    folder.begin(identity_json(job_, manifest_));
    for (const std::string& field : job_.format.unsampled) {
      warn("none of the first records has the field \"" + printable(field) +
           "\"; check its spelling in --keep-fields");
    }

    const Ledger ledger = run_all_tasks(folder, meters);
    if (ledger.total.counts.documents == 0) {
      if (job_.dedup.is_on()) folder.keep_only({});  // Or the next try would need --overwrite.
      throw no_documents(job_, ledger);
    }
    manifest_.shards = job_.options.shuffle ? shuffle(ledger, meters) : shards_in(ledger);
    publish(ledger);
    PrepareReport result = report(meters);
    commit_file(job_.staging, job_.layout.report(), result.json);
    folder.finish(to_json(manifest_, job_.options));
    for (const std::string& warning : warnings_about(job_, ledger, manifest_.shards)) warn(warning);
    return result;
  }

 private:
  void warn(const std::string& message) const { callbacks_.on_warning(message); }

  // While tasks run.
  void show(const Progress& now) {
    shown_ = now;
    try {
      callbacks_.on_progress(now);
    } catch (...) {
      stopping_ = true;
      job_.storage().interrupt();
      throw;
    }
  }

  // Where the calling thread is the worker, nothing else shows progress during a long step.
  void pulse() {
    if (stopping_) throw Stopped();
    if (std::this_thread::get_id() != caller_ || !tick_ || Clock::now() < next_tick_) return;
    next_tick_ = Clock::now() + std::chrono::milliseconds(100);
    try {
      tick_();
    } catch (const Error& error) {
      throw SystemError(error);  // Or it could be taken for a fault of the input being read.
    }
  }

  void run_phase(std::string_view phase, const Work& work) {
    const Clock::time_point start = Clock::now();
    if (job_.dedup.is_on()) work.tick();  // A phase may be over before the first that is due.
    tick_ = work.tick;
    run_tasks(work, threads());
    tick_ = nullptr;
    if (!job_.dedup.is_on() && !job_.options.shuffle) return;
    auto& phases = facts_.phase_seconds;
    auto known = std::ranges::find(phases, phase, [](const auto& entry) { return entry.first; });
    if (known == phases.end()) known = phases.emplace(known, phase, 0);
    known->second += std::chrono::duration<double>(Clock::now() - start).count();
  }

  [[nodiscard]] unsigned token_bytes() const {
    if (model_ == nullptr) return 0;
    return model_->info().vocab_size <= std::size_t{1} << 16 ? 2 : 4;
  }

  void add_library(const std::string& library) {
    if (!job_.libraries.empty() && !library.empty()) job_.libraries += ", ";
    job_.libraries += library;
  }

  void add_curating() {
    Curation curation{
        .options = &job_.options, .reading = &job_.reading, .warn = callbacks_.on_warning};
    add_curation(curation, parts_->user_stages);
    job_.stages = std::move(curation.stages);
    job_.dedup = curation.dedup;
    job_.curates = job_.stages.size() > 1 || job_.dedup.is_on();
    for (const std::string& library : curation.libraries) add_library(library);
    if (job_.dedup.is_on()) add_deduplicating();
  }

  void add_deduplicating() {
    const DedupPlan plan = job_.dedup;
    std::vector<StageSpec> added{{"dedup_sign", [plan] { return sign_stage(plan); }}};
    if (plan.paragraphs) added.push_back({"dedup_cut", cut_paragraphs_stage});
    job_.stages.insert(job_.stages.begin() + plan.stages_before, added.begin(), added.end());
    // Now, and not when it is first needed, hours in.
    if (!job_.options.tmp_dir.empty()) const ScratchFolder usable(job_.options.tmp_dir);
  }

  void add_tokenizing() {
    const EosChoice eos = choose_eos(*model_, job_.options.eos);
    if (!eos.warning.empty()) warn(eos.warning);
    if (model_->info().vocab_size > std::size_t{1} << 31) {
      throw UsageError("the tokenizer has ids of 2^31 or more, which the shards can't hold");
    }
    job_.token_bytes = token_bytes();
    const EncodeOptions encoding{.parse_special_tokens = job_.options.parse_special_tokens};
    job_.stages.push_back(
        {"tokenize", [=, model = model_] { return tokenize_stage(*model, encoding, eos.id); }});
    manifest_.token_bytes = job_.token_bytes;
    manifest_.tokenizer = describe(*model_, eos.id);
  }

  // Returns the inputs that are local files.
  std::vector<fs::path> plan(const std::vector<std::string>& arguments, const fs::path& out) {
    PlannedInputs planned = plan_inputs(arguments, out, *parts_, callbacks_, job_);
    job_.names = std::move(planned.names);
    facts_.passed_over = std::move(planned.passed_over);
    for (std::size_t i = 0; i < job_.names.size(); ++i) {
      const FileStamp& stamp = job_.stamps[i];
      manifest_.inputs.push_back(
          {.name = job_.names[i], .bytes = stamp.bytes, .sample = stamp.sample, .counts = {}});
    }
    if (read_once() != nullptr && job_.options.on_bad_file == OnBadFile::kSkip) {
      throw UsageError("--on-bad-file skip may read an input again, and " +
                       printable(read_once()->path.native()) +
                       " can be read only once; leave out the flag, or save that input to a file");
    }
    job_.format = choose_shard_format(job_.options, job_.token_bytes, job_.plan, job_.reading);
    manifest_.format = job_.format.name;
    add_library(job_.format.libraries);
    return std::move(planned.local_files);
  }

  // The first such input, or null.
  [[nodiscard]] const InputFile* read_once() const {
    const auto found = std::ranges::find(job_.plan.inputs, true, &InputFile::read_once);
    return found == job_.plan.inputs.end() ? nullptr : &*found;
  }

  // 0 is the calling thread.
  [[nodiscard]] unsigned threads() const {
    if (job_.options.runner == Runner::kSingle) return 0;
    return job_.options.workers != 0 ? job_.options.workers : usable_cpus();
  }

  void take_over(OutputFolder& folder) {
    UnfinishedRun earlier = check_unfinished_run(job_, manifest_);
    for (const std::string& warning : earlier.warnings) warn(warning);
    job_.skipped.merge(earlier.skipped);
    // Before the new identity, which would hide that a file once skipped has been mended.
    folder.note(job_.layout.skipped(), to_json(job_.skipped));
  }

  Ledger run_all_tasks(OutputFolder& folder, Meters& meters) {
    Attempt attempt(job_, folder, meters);
    if (attempt.kept_shards() > 0) {
      warn("resuming an unfinished run in " + printable(job_.layout.root.native()) + ": keeping " +
           counted(attempt.kept_shards(), "shard"));
    }
    const auto tick = [&, total = job_.plan.bytes()](bool signs) {
      Progress now{meters.stored_bytes, total, meters.documents, meters.tokens};
      now.bytes_total = bytes_expected(now, Budget::of(job_.options));
      if (job_.dedup.is_on()) now.phase = signs ? "signing" : "writing";
      show(now);
    };
    const auto run = [&](std::span<const Task> tasks) {
      const bool signs = tasks.front().signs;
      run_phase(signs ? "sign" : "write",
                work_for(job_, tasks, meters, [tick, signs] { tick(signs); }));
    };
    Ledger ledger = attempt.finish({run, [&](auto tasks) { resolve(tasks, meters); }});
    tick(false);
    facts_.kept_shards = attempt.kept_shards();
    return ledger;
  }

  void resolve(std::span<const ResolveTask> tasks, Meters& meters) {
    const Resolver& resolver = *job_.resolver;
    const ResolveStep step = tasks.front().step;
    meters.resolved_bytes = 0;
    const auto tick = [&, total = resolver.bytes_to_read(step)] {
      show({.bytes_read = meters.resolved_bytes, .bytes_total = total, .phase = doing(step)});
    };
    const auto run = [&](std::size_t i) { resolver.run(tasks[i], meters); };
    run_phase("resolve", calls(tasks.size(), run, tick));
  }

  std::vector<ManifestShard> shuffle(const Ledger& ledger, Meters& meters) {
    const ShuffleMerge merge(job_, ledger.parts);
    meters.stored_bytes = meters.documents = meters.tokens = 0;
    const auto tick = [&, total = merge.spilled_bytes()] {
      show({meters.stored_bytes, total, meters.documents, meters.tokens, "shuffling"});
    };
    run_phase("shuffle", merge.work(meters, tick));
    return merge.shards();
  }

  // Fills in the manifest, and writes the files that go beside it.
  void publish(const Ledger& ledger) {
    manifest_.counts = ledger.total.counts;
    if (job_.dedup.paragraphs) manifest_.paragraphs_cut = ledger.total.paragraphs_cut;
    for (std::size_t i = 0; i < ledger.inputs.size(); ++i) {
      manifest_.inputs[i].counts = ledger.inputs[i].counts;
    }
    for (const auto& [input, tally] : job_.skipped) {
      manifest_.skipped_files.push_back({job_.names[input], why_bad(tally, job_.options)});
    }
    const Layout& layout = job_.layout;
    manifest_.logs = publish_logs(job_, ledger);
    std::ranges::sort(manifest_.shards, {}, &ManifestShard::name);
    if (model_ == nullptr) return;
    const TokenizerFiles& files = model_->info().files;
    commit_file(job_.staging, layout.tokenizer(), files.json);
    if (!files.config.empty()) commit_file(job_.staging, layout.config(), files.config);
  }

  PrepareReport report(const Meters& meters) {
    facts_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    return {.counts = manifest_.counts, .json = report_json(job_, manifest_, meters, facts_)};
  }

  const TokenizerModel* model_;  // Null if the text is to be written.
  PrepareCallbacks callbacks_;
  const EngineParts* parts_;
  Clock::time_point start_ = Clock::now();
  Job job_;
  Manifest manifest_;
  RunFacts facts_;
  Progress shown_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::function<void()> tick_;  // That of the phase under way.
  Clock::time_point next_tick_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace

PrepareReport prepare(const std::vector<std::string>& inputs, const fs::path& out,
                      const Tokenizer* tokenizer, const PrepareOptions& options,
                      const PrepareCallbacks& callbacks, const EngineParts& parts) {
  try {
    return Run(tokenizer, options, callbacks, parts).run(inputs, out);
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
