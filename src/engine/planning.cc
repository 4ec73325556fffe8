#include "engine/planning.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/bad_files.h"
#include "engine/chat/chat_plan.h"
#include "engine/chat/schema_sample.h"
#include "engine/field_check.h"
#include "engine/findings.h"
#include "engine/job_setup.h"
#include "formats/host.h"
#include "formats/input_format.h"
#include "formats/stored_names.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Examined {
  InputFile input;
  FileStamp stamp;
  std::string fault;  // If it is skipped.
};

Examined examine(const Location& location, const Job& job) {
  InputFile input = unexamined_input(location);
  FileStamp stamp = location.stamp;
  const std::shared_ptr<Stored> stored = location.open();
  if (stamp.sample.empty()) stamp.sample = checksum_of_head(*stored);
  std::string fault =
      fault_of(input.path, [&] { input = examine_input(input, stored, job.reading); });
  if (!fault.empty() && job.options.on_bad_file == OnBadFile::kFail)
    throw bad_file_error(input.path, fault);
  return {std::move(input), std::move(stamp), std::move(fault)};
}

// Adds their stamps to the job, and those that are skipped.
std::vector<InputFile> examine_all(const std::vector<Location>& files, const ForEach& for_each,
                                   Job& job) {
  std::vector<Examined> all(files.size());
  for_each(files.size(), [&](std::size_t i) { all[i] = examine(files[i], job); });
  std::vector<InputFile> inputs;
  for (Examined& file : all) {
    if (!file.fault.empty()) {
      Tally& tally = job.skipped[inputs.size()];
      tally.input = inputs.size();
      tally.fault = std::move(file.fault);
    }
    job.stamps.push_back(std::move(file.stamp));
    inputs.push_back(std::move(file.input));
  }
  return inputs;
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
                         const EngineParts& parts, const PrepareCallbacks& callbacks, Job& job,
                         const ForEach& for_each) {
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
  FoundInputs found = find_inputs(arguments, out, host, tick, for_each);
  for (const std::string& warning : found.warnings) callbacks.on_warning(warning);
  complete_job(schemas_of_files(found.files, job.options, job.reading, tick, callbacks.on_warning),
               parts, callbacks.on_warning, job);
  job.names = stored_names(found.files);
  PlannedInputs planned{.local_files = {}, .passed_over = std::move(found.passed_over)};
  const ForEach in_turn = [&tick](std::size_t count, const std::function<void(std::size_t)>& call) {
    for (std::size_t i = 0; i < count; ++i) {
      call(i);
      tick();
    }
  };
  std::vector<InputFile> inputs = examine_all(found.files, for_each ? for_each : in_turn, job);
  for (const Location& file : found.files) {
    if (file.access == Access::kLocal) planned.local_files.push_back(file.path);
  }
  job.plan = make_plan(std::move(inputs), job.options.shard_size);
  warn_of_stray_text(job, callbacks);
  if (host != nullptr) job.add_libraries(host->libraries());
  return planned;
}

}  // namespace

PlannedInputs plan_inputs(const std::vector<std::string>& arguments, const fs::path& out,
                          const EngineParts& parts, const PrepareCallbacks& callbacks, Job& job,
                          const ForEach& for_each) {
  PlannedInputs planned = plan_tasks(arguments, out, parts, callbacks, job, for_each);
  if (!job.chats) refuse_chat_options(job.options, job.plan.inputs.front().path);
  const InputFile* const read_once = first_read_once(job.plan);
  if (read_once != nullptr && job.options.on_bad_file == OnBadFile::kSkip) {
    throw UsageError("--on-bad-file skip may read an input again, and " +
                     printable(read_once->path.native()) +
                     " can be read only once; leave out the flag, or save that input to a file");
  }
  for (const std::string& doubt : doubts_about_fields(job)) callbacks.on_warning(doubt);
  job.format = choose_shard_format(job.options, job.token_bytes, job.plan, job.reading);
  job.add_libraries(job.format.libraries);
  return planned;
}

std::string checksum_of_head(Stored& stored) {
  std::string start(kHeadBytes, '\0');
  start.resize(stored.read_at(0, start));
  return Checksum::of(start);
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
