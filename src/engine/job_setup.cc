#include "engine/job_setup.h"

#include <utility>
#include <vector>

#include "base/cpus.h"
#include "base/scratch_folder.h"
#include "engine/chat/chat_plan.h"
#include "engine/device_stages.h"
#include "engine/options.h"
#include "stages/bench/pipeline_lines.h"
#include "stages/curation.h"
#include "stages/dedup/paragraphs.h"
#include "stages/dedup/signer.h"
#include "tokenizer/eos.h"

namespace tokenmill {
namespace {

using Warn = std::function<void(const std::string&)>;

unsigned token_bytes_of(const TokenizerModel& model) {
  const std::size_t ids = model.info().vocab_size;
  if (ids > std::size_t{1} << 31) {
    throw UsageError("the tokenizer has ids of 2^31 or more, which the shards can't hold");
  }
  return ids <= std::size_t{1} << 16 ? 2 : 4;
}

unsigned workers_for(const PrepareOptions& options) {
  if (options.runner == Runner::kSingle) return 1;
  return options.workers != 0 ? options.workers : usable_cpus();
}

void set_reading(const EngineParts& parts, Job& job) {
  const PrepareOptions& options = job.options;
  ReadOptions& reading = job.reading;
  reading.text_field = options.text_field;
  reading.id_field = options.id_field;
  reading.domain_field = options.domain_field;
  reading.input_format = options.input_format;
  reading.encoding = options.encoding;
  reading.text_split = options.text_split;
  reading.batch_bytes = parts.batch_bytes;
  reading.host = parts.host;
  request_fields(options, job.token_bytes, reading);
}

void add_curating(const EngineParts& parts, const Warn& warn, Job& job) {
  Curation curation{.options = &job.options, .reading = &job.reading, .warn = warn};
  add_curation(curation, parts.user_stages);
  job.stages = std::move(curation.stages);
  job.dedup = curation.dedup;
  job.curates = job.stages.size() > 1 || job.dedup.is_on();
  for (const std::string& library : curation.libraries) job.add_libraries(library);
}

void add_deduplicating(Job& job) {
  const DedupPlan plan = job.dedup;
  std::vector<StageSpec> added{{"dedup_sign", [plan] { return sign_stage(plan); }}};
  if (plan.paragraphs) added.push_back({"dedup_cut", cut_paragraphs_stage});
  job.stages.insert(job.stages.begin() + plan.stages_before, added.begin(), added.end());
  // Now, and not when it is first needed, hours in.
  if (!job.options.tmp_dir.empty()) const ScratchFolder usable(job.options.tmp_dir);
}

EncodeOptions encoding_of(const Job& job) {
  return {.parse_special_tokens = job.options.parse_special_tokens};
}

void add_tokenizing(const Warn& warn, Job& job) {
  const TokenizerModel* const model = job.tokenizer;
  const EosChoice eos = choose_eos(*model, job.options.eos);
  if (!eos.warning.empty()) warn(eos.warning);
  job.eos = eos.id;
  const EncodeOptions encoding = encoding_of(job);
  job.stages.push_back({"tokenize", [=] { return tokenize_stage(*model, encoding, eos.id); }});
}

void plan_texts(const Warn& warn, Job& job) {
  job.options.task.clear();  // Saying "pretrain" makes no other run.
  if (job.tokenizer == nullptr) return;
  add_tokenizing(warn, job);
  if (job.options.format == kPipelineFormat) {
    job.stages.push_back(pipeline_lines_stage(*job.tokenizer));
  }
}

}  // namespace

std::unique_ptr<Job> new_job(const Tokenizer* tokenizer, const PrepareOptions& options,
                             const EngineParts& parts, const Warn& warn) {
  check_options(options);
  check_chat_options(options);
  auto job = std::make_unique<Job>();
  job->options = options;
  job->workers = workers_for(options);
  job->libraries = parts.libraries;
  if (tokenizer != nullptr) {
    job->tokenizer = &tokenizer->model();
    job->token_bytes = token_bytes_of(*job->tokenizer);
  }
  set_reading(parts, *job);
  add_curating(parts, warn, *job);
  if (job->dedup.is_on()) add_deduplicating(*job);
  if (const double fraction = options.val_fraction; fraction > 0) {
    job->stages.push_back({"hold_out", [fraction] { return hold_out_stage(fraction); }});
  }
  if (tokenizer == nullptr) refuse_token_options(options);
  open_device_for(parts, *job);
  return job;
}

void complete_job(std::vector<std::string> schemas, const EngineParts& parts, const Warn& warn,
                  Job& job) {
  job.schemas = std::move(schemas);
  if (job.schemas.empty()) {
    plan_texts(warn, job);
  } else {
    plan_chats(parts, warn, job);
  }
  if (job.accelerator) move_stages_to_device(encoding_of(job), warn, job);
}

}  // namespace tokenmill
