#include "engine/planning.h"

#include <chrono>
#include <utility>

#include "base/quoting.h"
#include "engine/bad_files.h"
#include "engine/findings.h"
#include "engine/inputs.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

InputFile examine(const fs::path& file, std::size_t number, Job& job) {
  InputFile input;
  input.path = file;
  input.bytes = job.stamps[number].bytes;
  Tally tally;
  tally.input = number;
  tally.fault = fault_of(file, [&] { input = examine_input(file, job.reading); });
  if (tally.fault.empty()) return input;
  if (job.options.on_bad_file == OnBadFile::kFail) throw bad_file_error(file, tally.fault);
  job.skipped[number] = tally;
  return input;
}

// Anything passes for plain text, so among files of records it is likely a script or a log.
void warn_of_stray_text(const Job& job, const PrepareCallbacks& callbacks) {
  const std::vector<InputFile>& inputs = job.plan.inputs;
  std::vector<const InputFile*> texts;
  bool has_records = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].bytes == 0 || job.skipped.contains(i)) continue;
    if (inputs[i].format == "text") texts.push_back(&inputs[i]);
    has_records |= inputs[i].format != "text";
  }
  if (texts.empty() || !has_records) return;
  callbacks.on_warning(
      counted(texts.size(), "file") + " read as plain text, unlike the other inputs (first: " +
      printable(texts[0]->path.native()) + "); use a glob to leave out any that are not data");
}

}  // namespace

PlannedInputs plan_inputs(const std::vector<std::string>& arguments, const fs::path& out,
                          const EngineParts& /*parts*/, const PrepareCallbacks& callbacks,
                          Job& job) {
  FoundInputs found = find_inputs(arguments, out);
  for (const std::string& warning : found.warnings) callbacks.on_warning(warning);
  std::vector<InputFile> inputs;
  auto shown = Clock::now();
  for (const fs::path& file : found.files) {
    job.stamps.push_back(stamp_of(file));
    inputs.push_back(examine(file, inputs.size(), job));
    if (Clock::now() - shown > std::chrono::milliseconds(100)) {
      callbacks.on_progress({});
      shown = Clock::now();
    }
  }
  job.plan = make_plan(std::move(inputs), job.options.shard_size);
  warn_of_stray_text(job, callbacks);
  std::vector<std::string> names = stored_names(found.files);
  return {.local_files = std::move(found.files),
          .names = std::move(names),
          .passed_over = std::move(found.passed_over)};
}

void check_unchanged(const Job& job, std::uint64_t input) {
  const fs::path& path = job.plan.inputs[input].path;
  if (changed_since(path, job.stamps[input])) {
    throw file_error(path, "it changed after the run began; run again once it is complete");
  }
}

}  // namespace tokenmill
