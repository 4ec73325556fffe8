#include "engine/report.h"

#include <algorithm>
#include <fstream>

#include "engine/chat/chat_plan.h"
#include "engine/identity.h"
#include "engine/options.h"
#include "engine/stored_json.h"
#include "simd/kernels.h"
#include "stages/accelerator.h"

namespace tokenmill {
namespace {

void write_schemas(const Job& job, JsonWriter& json) {
  json.text("task", job.options.task);
  json.begin_array("schemas");
  for (const auto& [name, schema] : job.chats->schemas) {
    json.begin_object();
    json.text("name", name);
    json.number("files", std::ranges::count(job.schemas, name));
    json.begin_array("fields");
    Schema needed = schema;
    if (name != kNamedByFlags && !needed.prompt.empty()) needed.prompt.resize(1);
    for (const std::string& field : needed.named_fields()) json.text({}, field);
    json.end();
    json.end();
  }
  json.end();
  if (job.chats->chat_template) json.text("chat_template", job.chats->chat_template->loaded().name);
}

void write_device(const Accelerator& accelerator, JsonWriter& json) {
  const DeviceWork work = accelerator.work();
  json.begin_object("device");
  json.text("name", accelerator.name());
  json.number("tokenized_bytes", work.tokenized_bytes);
  json.number("bytes_left_to_cpu", work.bytes_left_to_cpu);
  json.number("signed_documents", work.signed_documents);
  json.end();
}

}  // namespace

// Not getrusage, whose figure can be that of the process which started this one.
std::uint64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes << 10;
}

std::string report_json(const Job& job, const Manifest& manifest, const Meters& meters,
                        const RunFacts& facts) {
  JsonWriter json;
  const auto write_speed = [&](double spent) {
    json.decimal("seconds", spent);
    json.decimal("mb_per_second",
                 spent > 0 ? static_cast<double>(meters.decoded_bytes) / 1e6 / spent : 0);
  };
  const auto write_stage = [&](std::string_view name, const Stopwatch& stopwatch) {
    json.begin_object(name);
    write_speed(stopwatch.seconds());
    json.end();
  };

  write_counts(manifest.counts, json);
  if (manifest.paragraphs_cut) json.number("paragraphs_cut", *manifest.paragraphs_cut);
  write_totals(manifest.shards, !job.options.domain_field.empty(), json);
  json.text("format", manifest.format);
  json.number("shards", manifest.shards.size());
  json.number("kept_shards", facts.kept_shards);
  json.boolean("already_finished", facts.already_finished);
  write_tokenizer(manifest.tokenizer, json);
  if (job.chats) write_schemas(job, json);
  json.number("input_files", manifest.inputs.size());
  write_skipped_files(manifest, json);
  json.begin_array("passed_over");
  for (const auto& path : facts.passed_over) json.text({}, printable(path.native()));
  json.end();
  json.number("input_bytes", job.plan.bytes());
  json.text("input_times_xxh3", times_checksum(job.stamps));
  json.number("decompressed_bytes", meters.decoded_bytes);
  json.text("runner", runner_name(job.options.runner));
  const CrewFacts& crew = facts.crew;
  json.number("workers",
              crew.workers > 0 ? std::uint64_t{crew.workers} * crew.threads : facts.workers);
  if (crew.workers > 0) {
    json.begin_object("worker_processes");
    json.number("count", crew.workers);
    json.number("threads_each", crew.threads);
    json.decimal("start_seconds", crew.start_seconds);
    json.number("lost", crew.lost);
    json.number("peak_memory_bytes", crew.peak_memory);
    json.end();
  }
  json.text("simd", simd::active().name);
  if (job.accelerator) write_device(*job.accelerator, json);
  write_speed(facts.seconds);
  json.number("peak_memory_bytes", peak_memory_bytes());
  if (job.dedup.is_on()) json.number("spilled_bytes", meters.spilled_bytes);
  if (!facts.phase_seconds.empty()) {
    json.begin_object("phase_seconds");
    for (const auto& [phase, seconds] : facts.phase_seconds) json.decimal(phase, seconds);
    json.end();
  }
  json.begin_object("stages");
  write_stage("read", meters.read);
  write_stage("parse", meters.parse);
  for (std::size_t i = 0; i < job.stages.size(); ++i) {
    write_stage(job.stages[i].name, meters.stages[i]);
    if (!job.dedup.is_on() || i != job.dedup.stages_before) continue;
    write_stage("dedup_spool", meters.spool);
    write_stage("dedup_resolve", meters.resolve);
  }
  write_stage("write", meters.write);
  if (job.options.shuffle) write_stage("shuffle", meters.shuffle);
  json.end();
  return json.finish();
}

}  // namespace tokenmill
