#include "engine/planning.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/bad_files.h"
#include "engine/chat/chat_plan.h"
#include "engine/chat/schema_sample.h"
#include "engine/findings.h"
#include "engine/job_setup.h"
#include "formats/host.h"
#include "formats/input_format.h"
#include "formats/inputs.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// Stands in for the blocks that are sampled from a local file, each of which would be a request.
std::string sample_of(Stored& stored) {
  std::string start(kHeadBytes, '\0');
  start.resize(stored.read_at(0, start));
  return Checksum::of(start);
}

// Adds its stamp to the job.
InputFile examine(const Location& location, Job& job) {
  InputFile input = unexamined_input(location);
  Tally tally;
  tally.input = job.stamps.size();
  FileStamp& stamp = job.stamps.emplace_back(location.stamp);
  const std::shared_ptr<Stored> stored = location.open();
  if (stamp.sample.empty()) stamp.sample = sample_of(*stored);
  tally.fault = fault_of(input.path, [&] { input = examine_input(input, stored, job.reading); });
  if (tally.fault.empty()) return input;
  if (job.options.on_bad_file == OnBadFile::kFail) throw bad_file_error(input.path, tally.fault);
  job.skipped[tally.input] = tally;
  return input;
}

// None if all are.
std::vector<std::string> fields_used(const ReadOptions& options) {
  if (options.all_fields) return {};
  std::vector<std::string> fields{options.text_field, options.id_field, options.domain_field};
  fields.insert(fields.end(), options.other_fields.begin(), options.other_fields.end());
  return fields;
}

PlannedInputs plan_given(Location given, const EngineParts& parts,
                         const PrepareCallbacks& callbacks, Job& job) {
  complete_job(schema_of_given(given, job.options, *parts.host, callbacks.on_warning), parts,
               callbacks.on_warning, job);
  parts.host->narrow_given(fields_used(job.reading));
  job.stamps.push_back({.sample = Checksum::of("")});
  job.names.emplace_back(given.path);
  job.plan = make_plan({given_input(std::move(given), job.reading)}, job.options.shard_size);
  return {};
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

PlannedInputs plan_tasks(const std::vector<std::string>& arguments, const fs::path& out,
                         const EngineParts& parts, const PrepareCallbacks& callbacks, Job& job) {
  Host* const host = parts.host;
  check_read_options(job.reading);
  if (auto given = host != nullptr ? host->given_input() : std::nullopt) {
    return plan_given(std::move(*given), parts, callbacks, job);
  }
  auto shown = Clock::now();
  const std::function<void()> tick = [&] {
    if (Clock::now() - shown < std::chrono::milliseconds(100)) return;
    callbacks.on_progress({});
    shown = Clock::now();
  };
  FoundInputs found = find_inputs(arguments, out, host, tick);
  for (const std::string& warning : found.warnings) callbacks.on_warning(warning);
  complete_job(schemas_of_files(found.files, job.options, job.reading, tick, callbacks.on_warning),
               parts, callbacks.on_warning, job);
  job.names = stored_names(found.files);
  PlannedInputs planned{.local_files = {}, .passed_over = std::move(found.passed_over)};
  std::vector<InputFile> inputs;
  for (const Location& file : found.files) {
    inputs.push_back(examine(file, job));
    if (file.access == Access::kLocal) planned.local_files.push_back(file.path);
    tick();
  }
  job.plan = make_plan(std::move(inputs), job.options.shard_size);
  warn_of_stray_text(job, callbacks);
  if (host != nullptr) job.add_libraries(host->libraries());
  return planned;
}

}  // namespace

PlannedInputs plan_inputs(const std::vector<std::string>& arguments, const fs::path& out,
                          const EngineParts& parts, const PrepareCallbacks& callbacks, Job& job) {
  PlannedInputs planned = plan_tasks(arguments, out, parts, callbacks, job);
  if (!job.chats) refuse_chat_options(job.options, job.plan.inputs.front().path);
  const InputFile* const read_once = first_read_once(job.plan);
  if (read_once != nullptr && job.options.on_bad_file == OnBadFile::kSkip) {
    throw UsageError("--on-bad-file skip may read an input again, and " +
                     printable(read_once->path.native()) +
                     " can be read only once; leave out the flag, or save that input to a file");
  }
  job.format = choose_shard_format(job.options, job.token_bytes, job.plan, job.reading);
  job.add_libraries(job.format.libraries);
  return planned;
}

const InputFile* first_read_once(const Plan& plan) {
  const auto found = std::ranges::find(plan.inputs, true, &InputFile::read_once);
  return found == plan.inputs.end() ? nullptr : &*found;
}

void check_unchanged(const Job& job, std::uint64_t input) {
  const auto& location = job.plan.inputs[input].location;  // A worker has none for a skipped one.
  if (location && location->has_changed()) fail_as_changed(location->path);
}

}  // namespace tokenmill
