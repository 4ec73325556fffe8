#include "stream/course.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "engine/bad_files.h"
#include "engine/job_setup.h"
#include "engine/options.h"
#include "engine/planning.h"
#include "engine/publishing.h"
#include "engine/side_by_side.h"
#include "formats/cuts.h"
#include "loader/check_options.h"
#include "loader/data/packed_source.h"
#include "loader/packing.h"

namespace tokenmill::stream {

using loader::hash;

namespace {

// Looking at a file is mostly waiting, so this doesn't go by `threads`.
constexpr std::size_t kFilesAtOnce = 16;

// The first goes alone: it loads the libraries, and finds out once if access is denied.
ForEach several_at_once(const Poll& poll) {
  return [&poll](std::size_t count, const std::function<void(std::size_t)>& call) {
    if (count > 0) call(0);
    if (count < 2) return;
    run_tasks(calls(
                  count - 1, [&call](std::size_t i) { call(i + 1); }, poll),
              static_cast<unsigned>(std::min(count - 1, kFilesAtOnce)));
  };
}

std::unique_ptr<Job> plan_job(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                              const PrepareOptions& options, const EngineParts& parts,
                              const Poll& poll, const Warn& warn) {
  std::unique_ptr<Job> job = new_job(&tokenizer, options, parts, warn);
  job->options.shard_size = UINT64_MAX / 2;  // The job's tasks aren't used, and have a limit.
  plan_inputs(inputs, {}, parts, {[&poll](const Progress&) { poll(); }, warn}, *job,
              several_at_once(poll));
  job->options.shard_size = options.shard_size;
  if (const InputFile* const input = first_read_once(job->plan)) {
    throw UsageError("a stream opens its inputs again and again, and " +
                     printable(input->path.native()) +
                     " can be read only once; save it to a file, or use tokenmill.prepare");
  }
  for (const auto& [input, tally] : job->skipped) {
    warn(printable(job->plan.inputs[input].path.native() + " is left out: " + tally.fault));
  }
  return job;
}

struct Survey {
  std::vector<Shard> shards;
  std::vector<std::string> heads;  // A checksum for each input, the same wherever it lies.
};

bool is_local(const InputFile& input) { return input.location->access == Access::kLocal; }

Survey survey_of(const Job& job, const Poll& poll) {
  const std::vector<InputFile>& inputs = job.plan.inputs;
  Survey survey{.shards = {}, .heads = std::vector<std::string>(inputs.size())};
  std::vector<std::vector<std::uint64_t>> cuts(inputs.size());
  several_at_once(poll)(inputs.size(), [&](std::size_t i) {
    if (job.skipped.contains(i)) return;
    const InputFile& input = inputs[i];
    cuts[i] = cuts_in(input, job.options.shard_size, job.reading);
    survey.heads[i] =
        is_local(input) ? checksum_of_head(*input.location->open()) : job.stamps[i].sample;
  });
  for (std::size_t i = 0; i < inputs.size(); ++i) add_shards(inputs[i], i, cuts[i], survey.shards);
  return survey;
}

Packing packing_for(Training training, std::optional<Packing> given) {
  if (training == Training::kDpo && given == Packing::kConcat) {
    throw UsageError(R"(packing="concat" would part a pair's sides; use "pad" or "best_fit")");
  }
  return given.value_or(loader::default_packing(training));
}

// By content, so that the files may move. Local ones have samples from beyond their heads too.
std::string checksum_of(const Job& job, const Survey& survey, bool by_heads) {
  Checksum checksum;
  for (const Shard& shard : survey.shards) {
    const std::uint64_t numbers[] = {shard.range.begin, shard.range.end, shard.weight};
    checksum.add(bytes_of(numbers, std::size(numbers)));
    checksum.add(by_heads ? survey.heads[shard.range.input] : job.stamps[shard.range.input].sample);
    checksum.add(job.plan.inputs[shard.range.input].format);
  }
  return checksum.hex();
}

std::string settings_of(const Course& course, const Manifest& manifest, const Survey& survey) {
  const LoaderOptions& options = course.options.batches;
  JsonWriter json;
  json.number("order_version", kOrderVersion);
  json.number("world_size", options.world_size);
  json.number("seq_len", options.seq_len);
  json.number("seed", options.seed);
  json.text("shuffle", options.shuffle == Shuffle::kNone ? "none" : "block");
  json.number("window", options.window);
  json.number("buffer_tokens", course.options.buffer_tokens);
  json.text("packing", loader::packing_name(options.packing.value_or(Packing{})));
  json.boolean("shift_labels", options.shift_labels);
  json.text("split", course.options.held_out ? "val" : "train");
  json.text("tokenizer", manifest.tokenizer.checksum);
  json.text("eos_token", manifest.tokenizer.eos ? manifest.tokenizer.eos->token : "none");
  json.text("stages", manifest.stages);
  json.text("libraries", course.job->libraries);
  write_recipe(course.job->options, false, json);
  json.number("files", course.job->plan.inputs.size());
  json.number("bytes", course.job->plan.bytes());
  json.text("content", checksum_of(*course.job, survey, true));
  if (std::ranges::all_of(course.job->plan.inputs, is_local)) {
    json.text("local_content", checksum_of(*course.job, survey, false));
  }
  return json.finish();
}

}  // namespace

Course::Course(const std::vector<std::string>& inputs, const Tokenizer& tokenizer, Options chosen,
               const EngineParts& parts, const Poll& poll, const Warn& warn)
    : options(std::move(chosen)) {
  check_options(options);
  job = plan_job(inputs, tokenizer, options.documents, parts, poll, warn);

  LoaderOptions& batches = options.batches;
  const Training training = training_named(job->options.task);
  rows_a_sample = loader::sides_of(training);
  loader::check_sample_size(batches, rows_a_sample);
  batches.packing = packing_for(training, batches.packing);
  if (batches.shuffle == Shuffle::kNone) batches.window = 1;
  const bool repeats = batches.steps || batches.tokens || batches.world_size > 1;
  if (!batches.epochs && (batches.stop ? batches.stop != Stop::kRepeat : !repeats)) {
    batches.epochs = 1;
  }

  const Survey survey = survey_of(*job, poll);
  if (survey.shards.empty()) {
    throw file_error(job->plan.inputs.front().path, "neither it nor another input has a record");
  }
  shares = shares_of_rank(survey.shards, batches);
  const Manifest manifest = manifest_before_work(*job, parts);
  if (manifest.tokenizer.eos) padding = manifest.tokenizer.eos->id;
  settings = settings_of(*this, manifest, survey);
}

std::uint64_t Course::epoch_key(std::uint64_t lap, std::uint64_t epoch) const {
  const LoaderOptions& batches = options.batches;
  return hash(hash(hash(hash(hash(0, batches.seed), 1), batches.rank), lap), epoch);
}

const Share& Course::share_at(std::uint64_t epoch_key, std::uint64_t place) const {
  return shares[shuffled(options.batches, hash(epoch_key, 0), shares.size(), place)];
}

std::uint64_t Course::windows() const {
  return loader::divide_up(shares.size(), options.batches.window);
}

std::uint64_t Course::window_start(std::uint64_t window) const {
  return loader::scaled(window, shares.size(), windows());
}

std::uint64_t Course::capacity() const { return loader::row_capacity(options.batches); }

}  // namespace tokenmill::stream
