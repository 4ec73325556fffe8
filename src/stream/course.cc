#include "stream/course.h"

#include <utility>

#include "base/bytes.h"
#include "engine/bad_files.h"
#include "engine/job_setup.h"
#include "engine/options.h"
#include "engine/planning.h"
#include "engine/publishing.h"
#include "formats/cuts.h"
#include "loader/check_options.h"
#include "loader/data/packed_source.h"

namespace tokenmill::stream {

using loader::hash;

namespace {

std::unique_ptr<Job> plan_job(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                              const PrepareOptions& options, const EngineParts& parts,
                              const Poll& poll, const Warn& warn) {
  std::unique_ptr<Job> job = new_job(&tokenizer, options, parts, warn);
  job->options.shard_size = UINT64_MAX / 2;  // The job's tasks aren't used, and have a limit.
  plan_inputs(inputs, {}, parts, {[&poll](const Progress&) { poll(); }, warn}, *job);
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

std::vector<Shard> all_shards(const Job& job, const Poll& poll) {
  std::vector<Shard> shards;
  for (std::size_t i = 0; i < job.plan.inputs.size(); ++i) {
    if (job.skipped.contains(i)) continue;
    const InputFile& input = job.plan.inputs[i];
    add_shards(input, i, cuts_in(input, job.options.shard_size, job.reading), shards);
    poll();
  }
  return shards;
}

Packing packing_for(Training training, std::optional<Packing> given) {
  if (training == Training::kDpo && given == Packing::kConcat) {
    throw UsageError(R"(packing="concat" would part a pair's sides; use "pad" or "best_fit")");
  }
  if (training == Training::kPretrain) return given.value_or(Packing::kConcat);
  return given.value_or(training == Training::kSft ? Packing::kBestFit : Packing::kPad);
}

// By content, so that the files may move.
std::string checksum_of(const Job& job, const std::vector<Shard>& shards) {
  Checksum checksum;
  for (const Shard& shard : shards) {
    const std::uint64_t numbers[] = {shard.range.begin, shard.range.end, shard.weight};
    checksum.add(bytes_of(numbers, std::size(numbers)));
    checksum.add(job.stamps[shard.range.input].sample);
    checksum.add(job.plan.inputs[shard.range.input].format);
  }
  return checksum.hex();
}

std::string settings_of(const Course& course, const Manifest& manifest,
                        const std::vector<Shard>& shards) {
  constexpr std::array kPackings{"concat", "best_fit", "pad"};
  const LoaderOptions& options = course.options.batches;
  JsonWriter json;
  json.number("order_version", kOrderVersion);
  json.number("world_size", options.world_size);
  json.number("seq_len", options.seq_len);
  json.number("seed", options.seed);
  json.text("shuffle", options.shuffle == Shuffle::kNone ? "none" : "block");
  json.number("window", options.window);
  json.number("buffer_tokens", course.options.buffer_tokens);
  json.text("packing", kPackings.at(static_cast<std::size_t>(options.packing.value_or(Packing{}))));
  json.boolean("shift_labels", options.shift_labels);
  json.text("split", course.options.held_out ? "val" : "train");
  json.text("tokenizer", manifest.tokenizer.checksum);
  json.text("eos_token", manifest.tokenizer.eos ? manifest.tokenizer.eos->token : "none");
  json.text("stages", manifest.stages);
  json.text("libraries", course.job->libraries);
  write_recipe(course.job->options, false, json);
  json.number("files", course.job->plan.inputs.size());
  json.number("bytes", course.job->plan.bytes());
  json.text("content", checksum_of(*course.job, shards));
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
  rows_a_sample = training == Training::kDpo ? 2 : 1;
  loader::check_sample_size(batches, rows_a_sample);
  batches.packing = packing_for(training, batches.packing);
  if (batches.shuffle == Shuffle::kNone) batches.window = 1;
  const bool repeats = batches.steps || batches.tokens || batches.world_size > 1;
  if (!batches.epochs && (batches.stop ? batches.stop != Stop::kRepeat : !repeats)) {
    batches.epochs = 1;
  }

  const std::vector<Shard> shards = all_shards(*job, poll);
  if (shards.empty()) {
    throw file_error(job->plan.inputs.front().path, "neither it nor another input has a record");
  }
  shares = shares_of_rank(shards, batches);
  const Manifest manifest = manifest_before_work(*job, parts);
  if (manifest.tokenizer.eos) padding = manifest.tokenizer.eos->id;
  settings = settings_of(*this, manifest, shards);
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
