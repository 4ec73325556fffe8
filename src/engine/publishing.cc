#include "engine/publishing.h"

#include <algorithm>
#include <utility>

#include "engine/bad_files.h"
#include "tokenizer/eos.h"

namespace tokenmill {
namespace {

ManifestTokenizer describe(const TokenizerModel& model, std::optional<TokenId> eos) {
  const TokenizerInfo& info = model.info();
  const auto token = [&model](TokenId id) {
    return ManifestToken{.id = id, .token = model.id_to_token(id).value_or("")};
  };
  ManifestTokenizer described;
  described.name = info.files.name;
  described.fingerprint = info.fingerprint;
  described.checksum = Checksum::of(info.files.json.view());
  if (!info.files.config.empty()) described.config_checksum = Checksum::of(info.files.config);
  described.vocab_size = info.vocab_size;
  if (!info.prefix.empty()) described.bos = token(info.prefix.front());
  if (!info.suffix.empty()) described.eos = token(info.suffix.back());
  if (eos) described.eos = token(*eos);
  return described;
}

}  // namespace

Manifest manifest_before_work(const Job& job, const EngineParts& parts) {
  Manifest manifest;
  manifest.stages = parts.user_stages_record;
  manifest.format = job.format.name;
  if (job.tokenizer != nullptr) {
    manifest.token_bytes = job.token_bytes;
    manifest.tokenizer = describe(*job.tokenizer, job.eos);
    if (job.chats) manifest.tokenizer.template_checksum = Checksum::of(job.chat_template);
  }
  for (std::size_t i = 0; i < job.names.size(); ++i) {
    const FileStamp& stamp = job.stamps[i];
    manifest.inputs.push_back({.name = job.names[i],
                               .bytes = stamp.bytes,
                               .sample = stamp.sample,
                               .counts = {},
                               .schema = job.chats ? job.schemas[i] : ""});
  }
  return manifest;
}

void publish(const Job& job, const Ledger& ledger, std::vector<ManifestShard> shards,
             std::vector<FileSummary> logs, Manifest& manifest) {
  manifest.shards = std::move(shards);
  std::ranges::sort(manifest.shards, {}, &ManifestShard::name);
  manifest.counts = ledger.total.counts;
  if (job.dedup.paragraphs) manifest.paragraphs_cut = ledger.total.paragraphs_cut;
  for (std::size_t i = 0; i < ledger.inputs.size(); ++i) {
    manifest.inputs[i].counts = ledger.inputs[i].counts;
  }
  for (const auto& [input, tally] : job.skipped) {
    manifest.skipped_files.push_back({job.names[input], why_bad(tally, job.options)});
  }
  manifest.logs = std::move(logs);
  if (job.tokenizer == nullptr) return;
  const TokenizerFiles& files = job.tokenizer->info().files;
  commit_file(job.staging, job.layout.tokenizer(), files.json.view());
  if (!files.config.empty()) commit_file(job.staging, job.layout.config(), files.config);
  if (job.chats) commit_file(job.staging, job.layout.chat_template(), job.chat_template);
}

}  // namespace tokenmill
