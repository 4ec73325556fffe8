#include "engine/prepare.h"

#include <chrono>
#include <iostream>
#include <utility>

#include "base/cpus.h"
#include "base/quoting.h"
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

std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

Error no_documents(const Plan& plan, const Counts& counts) {
  std::string cause = counts.records_read == 0 ? "there are no records" : "of the records,";
  for (const auto& [reason, count] : counts.dropped) {
    cause += ' ' + std::to_string(count) + " were dropped as \"" + reason + "\" and";
  }
  if (counts.records_read > 0) {
    cause += ' ' + std::to_string(counts.rejected) + " were rejected; check --text-field";
  }
  const std::size_t others = plan.inputs.size() - 1;
  return file_error(plan.inputs.front().path,
                    "no document came of it" +
                        (others > 0 ? " or of " + counted(others, "other file") : "") + ": " +
                        cause);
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
    plan(found.files);

    OutputFolder folder(out, *storage_);
    job_.layout = folder.layout();
    job_.staging = folder.staging();
    // So far the manifest has just what identifies the run.
    const std::string run_id = Checksum::of(to_json(manifest_, job_.options));
    if (folder.begin(run_id, found.files, job_.options.overwrite)) {
      warn(printable(out.native()) + " holds an unfinished attempt at this run; starting over");
    }

    Meters meters(job_.stages.size());
    const unsigned workers = run_all_tasks(meters);
    const Ledger ledger = read_ledger(job_.plan, job_.layout, job_.plan.tasks.size());
    judge(ledger);
    publish(ledger);
    const std::chrono::duration<double> spent = Clock::now() - start_;
    PrepareReport report{.counts = manifest_.counts,
                         .json = report_json(job_, manifest_, meters, workers, spent.count())};
    commit_file(job_.staging, job_.layout.report(), report.json);
    folder.finish(to_json(manifest_, job_.options));
    warn_of_faults(ledger);
    return report;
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

  // Every file is examined now, so that a wrong one fails the run at its start, not hours in.
  void plan(const std::vector<fs::path>& files) {
    names_ = stored_names(files);
    std::vector<InputFile> inputs;
    auto shown = Clock::now();
    for (std::size_t i = 0; i < files.size(); ++i) {
      const InputFile& input = inputs.emplace_back(examine_input(files[i], job_.reading));
      manifest_.inputs.push_back({.name = names_[i], .bytes = input.bytes, .counts = {}});
      total_bytes_ += input.bytes;
      if (Clock::now() - shown > std::chrono::milliseconds(100)) {
        show({.bytes_total = total_bytes_});
        shown = Clock::now();
      }
    }
    job_.plan = make_plan(std::move(inputs), job_.options.shard_size);
  }

  // Returns the number of workers.
  unsigned run_all_tasks(Meters& meters) const {
    const auto tick = [&] {
      show({meters.stored_bytes, total_bytes_, meters.documents, meters.tokens});
    };
    unsigned threads = job_.options.workers != 0 ? job_.options.workers : usable_cpus();
    if (job_.options.runner == Runner::kSingle) threads = 0;
    try {
      run_tasks(work_for(job_, meters, tick), threads);
    } catch (const StrictFailure& failure) {
      const Ledger before = read_ledger(job_.plan, job_.layout, failure.task);
      const std::uint64_t line = before.inputs[failure.input].lines + failure.line;
      throw file_error(job_.plan.inputs[failure.input].path,
                       "line " + std::to_string(line) + ": " + failure.what() +
                           "; mend it, or leave out --strict to set such records aside");
    }
    tick();
    return std::max(threads, 1U);
  }

  void judge(const Ledger& ledger) const {
    for (std::size_t i = 0; i < ledger.inputs.size(); ++i) {
      check_rejects(job_.plan.inputs[i].path, ledger.inputs[i], job_.options);
    }
    if (ledger.total.counts.documents == 0) throw no_documents(job_.plan, ledger.total.counts);
  }

  // Fills in the manifest, and writes the files that go beside it.
  void publish(const Ledger& ledger) {
    manifest_.counts = ledger.total.counts;
    for (std::size_t i = 0; i < ledger.inputs.size(); ++i) {
      manifest_.inputs[i].counts = ledger.inputs[i].counts;
    }
    const Layout& layout = job_.layout;
    StagedFile rejects(job_.staging, layout.rejects());
    for (const auto& [name, record, line_offset] : ledger.shards) {
      if (record.has_rejects)
        copy_from_draft(layout.rejects_of(name), names_, line_offset, rejects);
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

  void warn_of_faults(const Ledger& ledger) const {
    const auto first_with = [&](std::uint64_t Counts::* count) {
      std::size_t i = 0;
      while (ledger.inputs[i].counts.*count == 0) ++i;
      return i;
    };
    const Counts& counts = ledger.total.counts;
    if (counts.rejected > 0) {
      const std::size_t i = first_with(&Counts::rejected);
      warn(printable(counted(counts.rejected, "bad record") + " set aside in " +
                     job_.layout.rejects().native() +
                     " (first: " + job_.plan.inputs[i].path.native() + ", line " +
                     std::to_string(ledger.inputs[i].reject_line) + ": " +
                     ledger.inputs[i].reject_reason + ')'));
    }
    if (counts.repaired > 0) {
      warn(counted(counts.repaired, "record") +
           " had invalid UTF-8 or a lone surrogate, repaired with U+FFFD (first in " +
           printable(job_.plan.inputs[first_with(&Counts::repaired)].path.native()) + ')');
    }
    if (!job_.options.id_field.empty() && ledger.total.with_id < counts.documents) {
      warn(counted(counts.documents - ledger.total.with_id, "document") + " had no field \"" +
           printable(job_.options.id_field) + "\", and so no id");
    }
  }

  const TokenizerModel* model_;
  const PrepareCallbacks* callbacks_;
  Storage* storage_;
  Clock::time_point start_ = Clock::now();
  Job job_;
  Manifest manifest_;
  std::vector<std::string> names_;
  std::uint64_t total_bytes_ = 0;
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
