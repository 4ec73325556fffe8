#include "engine/task_writer.h"

#include <utility>

#include "engine/rejects.h"
#include "formats/megatron.h"

namespace tokenmill {

void TaskWriter::write(const Parcel& parcel) {
  const Batch& batch = parcel.batch;
  range_ = &task_->ranges[parcel.range];
  tally_.input = range_->input;

  auto reject = batch.rejects.begin();
  const auto set_aside_before = [&](std::uint64_t line) {
    for (; reject != batch.rejects.end() && reject->line < line; ++reject) set_aside(*reject);
    tally_.lines = lines_before_ + line;
  };
  const std::uint64_t most_tokens = job_->options.shard_size / job_->token_bytes;
  std::size_t written = 0;
  for (std::size_t row = 0; row < batch.rows.size(); ++row) {
    set_aside_before(batch.rows[row].line);
    const std::uint64_t tokens = batch.tokens.length(row);
    if (tokens > 0 && record_.tokens > 0 && record_.tokens + tokens > most_tokens) {
      write_rows(batch, std::exchange(written, row), row);
      record_.tallies.push_back(tally_);
      commit_shard(false);
    }
    count(batch, row);
  }
  for (; reject != batch.rejects.end(); ++reject) set_aside(*reject);
  set_aside_before(batch.lines);
  write_rows(batch, written, batch.rows.size());
  lines_before_ = tally_.lines;
  if (parcel.ends_range) end_range();
}

void TaskWriter::count(const Batch& batch, std::size_t row) {
  Counts& counts = tally_.counts;
  ++counts.records_read;
  if (batch.rows[row].repaired) ++counts.repaired;
  if (const char* const reason = batch.rows[row].dropped) {
    const auto known = counts.dropped.find(reason);
    ++(known != counts.dropped.end() ? known->second : counts.dropped[reason]);
    return;
  }
  if (batch.ids.length(row) > 0) ++tally_.with_id;
  ++counts.documents;
  ++record_.documents;
  counts.tokens += batch.tokens.length(row);
  record_.tokens += batch.tokens.length(row);
}

void TaskWriter::set_aside(const Reject& reject) {
  const std::uint64_t line = lines_before_ + reject.line + 1;
  if (job_->options.strict) throw StrictFailure(reject.reason, task_->number, range_->input, line);

  ++tally_.counts.records_read;
  if (tally_.counts.rejected++ == 0) {
    tally_.reject_line = line;
    tally_.reject_reason = reject.reason;
  }
  if (tally_.fields.empty()) tally_.fields = reject.fields;
  if (range_->begin == 0) {
    check_leading_rejects(job_->plan.inputs[range_->input].path, tally_, job_->options);
  }
  if (!rejects_) rejects_.emplace(job_->staging, job_->layout.rejects_of(name()));
  append_to_draft(reject, range_->input, line, *rejects_);
}

void TaskWriter::write_rows(const Batch& batch, std::size_t begin, std::size_t end) {
  if (batch.tokens.slice(begin, end).empty()) return;
  if (!origins_) {
    const std::filesystem::path stem = job_->layout.shards() / name();
    sink_ = megatron_sink(job_->staging, stem, job_->token_bytes);
    origins_.emplace(job_->staging, stem, !job_->options.id_field.empty());
  }
  sink_->write(batch, begin, end);
  origins_->write(batch, begin, end, range_->input, lines_before_);
  meters_->tokens += batch.tokens.slice(begin, end).size();
  meters_->documents += record_.documents - std::exchange(metered_, record_.documents);
}

void TaskWriter::end_range() {
  // A file in pieces is judged once they are all done.
  const InputFile& input = job_->plan.inputs[range_->input];
  if (range_->end - range_->begin == input.bytes) check_rejects(input.path, tally_, job_->options);
  record_.tallies.push_back(std::exchange(tally_, {}));
  lines_before_ = 0;
  if (range_ == &task_->ranges.back()) commit_shard(true);
}

void TaskWriter::commit_shard(bool ends_task) {
  if (origins_) {
    sink_->commit(record_.files);
    origins_->commit(record_.files);
    job_->staging.storage->sync_folder(job_->layout.shards());
  }
  if (rejects_) rejects_->commit();
  record_.has_rejects = rejects_.has_value();
  record_.ends_task = ends_task;
  commit_file(job_->staging, job_->layout.commit_record(name()), to_json(record_));

  ++part_;
  record_ = {};
  metered_ = 0;
  sink_.reset();
  origins_.reset();
  rejects_.reset();
}

}  // namespace tokenmill
