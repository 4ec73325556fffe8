#include "engine/prepare.h"

#include <chrono>
#include <iostream>
#include <utility>

#include "base/cpus.h"
#include "base/quoting.h"
#include "engine/attempt.h"
#include "engine/bad_files.h"
#include "engine/earlier_run.h"
#include "engine/findings.h"
#include "engine/identity.h"
#include "engine/inputs.h"
#include "engine/ledger.h"
#include "engine/manifest.h"
#include "engine/options.h"
#include "engine/rejects.h"
#include "engine/report.h"
#include "engine/task_run.h"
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
  described.vocab_size = info.vocab_size;
  if (!info.prefix.empty()) described.bos = token(info.prefix.front());
  if (!info.suffix.empty()) described.eos = token(info.suffix.back());
  if (eos) described.eos = token(*eos);
  return described;
}

// One call of prepare(): plan, run the tasks, publish.
class Run {
 public:
  Run(const Tokenizer& tokenizer, const PrepareOptions& options, const PrepareCallbacks& callbacks,
      const EngineParts& parts)
      : model_(&tokenizer.model()), callbacks_(&callbacks), storage_(parts.storage) {
    check_options(options);
    const EosChoice eos = choose_eos(*model_, options.eos);
    if (!eos.warning.empty()) warn(eos.warning);
    if (model_->info().vocab_size > std::size_t{1} << 31) {
      throw UsageError("the tokenizer has ids of 2^31 or more, which the shards can't hold");
    }

    job_.options = options;
    job_.libraries = parts.libraries;
    job_.reading.text_field = options.text_field;
    job_.reading.id_field = options.id_field;
    job_.reading.input_format = options.input_format;
    job_.reading.encoding = options.encoding;
    job_.reading.text_split = options.text_split;
    job_.reading.batch_bytes = parts.batch_bytes;
    job_.token_bytes = model_->info().vocab_size <= std::size_t{1} << 16 ? 2 : 4;
    const EncodeOptions encoding{.parse_special_tokens = options.parse_special_tokens};
    job_.stages = {
        {"drop_empty", drop_empty_stage},
        {"tokenize", [=, model = model_] { return tokenize_stage(*model, encoding, eos.id); }},
    };
    manifest_.token_bytes = job_.token_bytes;
    manifest_.tokenizer = describe(*model_, eos.id);
  }

  PrepareReport run(const std::vector<std::string>& arguments, const fs::path& out) {
    if (out.empty()) throw UsageError("the output folder's name is empty");
    const FoundInputs found = find_inputs(arguments, out);
    for (const std::string& warning : found.warnings) warn(warning);
    facts_.passed_over = found.passed_over;
    facts_.workers = std::max(threads(), 1U);
    plan(found.files);

    OutputFolder folder(out, *storage_);
    job_.layout = folder.layout();
    job_.staging = folder.staging();
    Meters meters(job_.stages.size());
    const OutputFolder::Holds holds = folder.survey(found.files);
    if (job_.options.overwrite) {
      folder.clear();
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

    const Ledger ledger = run_all_tasks(folder, meters);
    if (ledger.total.counts.documents == 0) throw no_documents(job_, ledger);
    publish(ledger);
    PrepareReport result = report(meters);
    commit_file(job_.staging, job_.layout.report(), result.json);
    folder.finish(to_json(manifest_, job_.options));
    for (const std::string& warning : warnings_about(job_, ledger)) warn(warning);
    return result;
  }

 private:
  void warn(const std::string& message) const {
    if (callbacks_->on_warning) {
      callbacks_->on_warning(message);
    } else {
      std::cerr << "tokenmill: warning: " << message << '\n';
    }
  }

  void show(const Progress& progress) const {
    if (callbacks_->on_progress) callbacks_->on_progress(progress);
  }

  // 0 is the calling thread.
  [[nodiscard]] unsigned threads() const {
    if (job_.options.runner == Runner::kSingle) return 0;
    return job_.options.workers != 0 ? job_.options.workers : usable_cpus();
  }

  // Every file is examined now, so that a wrong one fails the run at its start, not hours in.
  void plan(const std::vector<fs::path>& files) {
    names_ = stored_names(files);
    std::vector<InputFile> inputs;
    auto shown = Clock::now();
    for (std::size_t i = 0; i < files.size(); ++i) {
      const FileStamp& stamp = job_.stamps.emplace_back(stamp_of(files[i]));
      inputs.push_back(examine(files[i], i));
      manifest_.inputs.push_back(
          {.name = names_[i], .bytes = stamp.bytes, .sample = stamp.sample, .counts = {}});
      if (Clock::now() - shown > std::chrono::milliseconds(100)) {
        show({});
        shown = Clock::now();
      }
    }
    warn_of_stray_text(inputs);
    job_.plan = make_plan(std::move(inputs), job_.options.shard_size);
  }

  // Anything passes for plain text, so among files of records it is likely a script or a log.
  void warn_of_stray_text(const std::vector<InputFile>& inputs) const {
    std::vector<const InputFile*> texts;
    bool has_records = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].bytes == 0 || job_.skipped.contains(i)) continue;
      if (inputs[i].format == "text") texts.push_back(&inputs[i]);
      has_records |= inputs[i].format != "text";
    }
    if (texts.empty() || !has_records) return;
    warn(counted(texts.size(), "file") + " read as plain text, unlike the other inputs (first: " +
         printable(texts[0]->path.native()) + "); use a glob to leave out any that are not data");
  }

  InputFile examine(const fs::path& file, std::size_t number) {
    InputFile input;
    input.path = file;
    input.bytes = job_.stamps[number].bytes;
    Tally tally;
    tally.input = number;
    tally.fault = fault_of(file, [&] { input = examine_input(file, job_.reading); });
    if (tally.fault.empty()) return input;
    if (job_.options.on_bad_file == OnBadFile::kFail) throw bad_file_error(file, tally.fault);
    job_.skipped[number] = tally;
    return input;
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
    const auto tick = [&, total = job_.plan.bytes()] {
      show({meters.stored_bytes, total, meters.documents, meters.tokens});
    };
    Ledger ledger = attempt.finish([&] { run_tasks(work_for(job_, meters, tick), threads()); });
    tick();
    facts_.kept_shards = attempt.kept_shards();
    return ledger;
  }

  // Fills in the manifest, and writes the files that go beside it.
  void publish(const Ledger& ledger) {
    manifest_.counts = ledger.total.counts;
    for (std::size_t i = 0; i < ledger.inputs.size(); ++i) {
      manifest_.inputs[i].counts = ledger.inputs[i].counts;
    }
    for (const auto& [input, tally] : job_.skipped) {
      manifest_.skipped_files.push_back({names_[input], why_bad(tally, job_.options)});
    }
    const Layout& layout = job_.layout;
    StagedFile rejects(job_.staging, layout.rejects());
    for (const auto& [name, record, line_offset] : ledger.shards) {
      if (record.rejects_bytes > 0) {
        copy_from_draft(layout.rejects_of(name), names_, line_offset, rejects);
      }
      if (record.documents == 0) continue;
      manifest_.shards.push_back({.name = fs::path(Layout::kSplit) / name,
                                  .documents = record.documents,
                                  .tokens = record.tokens,
                                  .line_offset = line_offset,
                                  .files = record.files});
    }
    rejects.commit();
    const TokenizerFiles& files = model_->info().files;
    commit_file(job_.staging, layout.tokenizer(), files.json);
    if (!files.config.empty()) commit_file(job_.staging, layout.config(), files.config);
  }

  PrepareReport report(const Meters& meters) {
    facts_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    return {.counts = manifest_.counts, .json = report_json(job_, manifest_, meters, facts_)};
  }

  const TokenizerModel* model_;
  const PrepareCallbacks* callbacks_;
  Storage* storage_;
  Clock::time_point start_ = Clock::now();
  Job job_;
  Manifest manifest_;
  std::vector<std::string> names_;
  RunFacts facts_;
};

}  // namespace

PrepareReport prepare(const std::vector<std::string>& inputs, const fs::path& out,
                      const Tokenizer& tokenizer, const PrepareOptions& options,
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
  return prepare(inputs, out, tokenizer, options, callbacks, {});
}

}  // namespace tokenmill
