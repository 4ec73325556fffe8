#include "engine/task_writer.h"

#include <utility>

#include "engine/bad_files.h"
#include "engine/kept_work.h"
#include "engine/rejects.h"
#include "formats/megatron.h"

namespace tokenmill {

ResumePoint TaskWriter::resume() {
  basis_ = task_basis(*job_, *task_);
  const std::vector<CommitRecord> kept = kept_records(*job_, *task_);
  for (const CommitRecord& record : kept) {
    for (const Tally& tally : record.tallies) {
      judge(tally, record.ends_task || &tally != &record.tallies.back());
    }
  }
  if (kept.empty()) return {};
  if (kept.back().ends_task) return {.range = task_->ranges.size()};
  part_ = kept.size();
  tally_ = kept.back().tallies.back();
  tally_.lines = 0;  // They are counted again on the way.
  return {.range = task_->range_of(tally_.input),
          .rows = tally_.counts.records_read - tally_.counts.rejected,
          .rejects = tally_.counts.rejected};
}

void TaskWriter::write(const Parcel& parcel) {
  range_ = &task_->ranges[parcel.range];
  tally_.input = range_->input;
  if (tally_.fault.empty()) {
    take(parcel.batch, parcel.first_row);
    tally_.fault = parcel.fault;
    if (range_->begin == 0 && is_hopeless(tally_, job_->options)) {
      tally_.fault = why_bad(tally_, job_->options);
    }
    if (!tally_.fault.empty()) given_up_ = parcel.range;
  }
  if (parcel.ends_range || !tally_.fault.empty()) check_unchanged();
  judge(tally_, parcel.ends_range);
  if (parcel.ends_range) end_range();
}

void TaskWriter::take(const Batch& batch, std::size_t first_row) {
  auto reject = batch.rejects.begin();
  const auto set_aside_before = [&](std::uint64_t line) {
    for (; reject != batch.rejects.end() && reject->line < line; ++reject) set_aside(*reject);
  };
  const std::uint64_t most_tokens = job_->options.shard_size / job_->token_bytes;
  std::size_t written = first_row;
  for (std::size_t row = first_row; row < batch.rows.size(); ++row) {
    set_aside_before(batch.rows[row].line);
    const std::uint64_t tokens = batch.tokens.length(row);
    if (tokens > 0 && record_.tokens > 0 && record_.tokens + tokens > most_tokens) {
      write_rows(batch, std::exchange(written, row), row);
      record_.tallies.push_back(tally_);
      commit_shard(false);
    }
    count(batch, row);
  }
  set_aside_before(UINT64_MAX);
  write_rows(batch, written, batch.rows.size());
  tally_.lines += batch.lines;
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
  const std::uint64_t line = tally_.lines + reject.line + 1;
  if (tally_.leading_rejects == tally_.counts.records_read++) ++tally_.leading_rejects;
  if (tally_.counts.rejected++ == 0) {
    tally_.reject_line = line;
    tally_.reject_reason = reject.reason;
  }
  if (tally_.fields.empty()) tally_.fields = reject.fields;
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
  origins_->write(batch, begin, end, range_->input, tally_.lines);
  meters_->tokens += batch.tokens.slice(begin, end).size();
  meters_->documents += record_.documents - std::exchange(metered_, record_.documents);
}

// A file that is being written to must neither pass for whole nor be taken for corrupt.
void TaskWriter::check_unchanged() const {
  const std::filesystem::path& path = job_->plan.inputs[range_->input].path;
  if (changed_since(path, job_->stamps[range_->input])) {
    throw file_error(path, "it changed after the run began; run again once it is complete");
  }
}

void TaskWriter::judge(const Tally& tally, bool ends_range) const {
  const PrepareOptions& options = job_->options;
  if (options.on_bad_file == OnBadFile::kSkip) return;
  const Range& range = task_->ranges[task_->range_of(tally.input)];
  // A share of a file in pieces is known only once they are all done.
  const bool whole = ends_range && range.end - range.begin == job_->plan.inputs[range.input].bytes;
  if (!tally.fault.empty() || (options.strict && tally.counts.rejected > 0) ||
      (range.begin == 0 && is_hopeless(tally, options)) ||
      (whole && !why_bad(tally, options).empty())) {
    throw BadRange(task_->number, tally);
  }
}

void TaskWriter::end_range() {
  tally_.skipped = job_->skipped.contains(tally_.input);
  record_.tallies.push_back(std::exchange(tally_, {}));
  if (range_ == &task_->ranges.back()) commit_shard(true);
}

void TaskWriter::commit_shard(bool ends_task) {
  Storage& storage = *job_->staging.storage;
  const Layout& layout = job_->layout;
  if (origins_) {
    sink_->commit(record_.files);
    origins_->commit(record_.files);
    storage.sync_folder(layout.shards());
  }
  if (rejects_) {
    record_.rejects_bytes = rejects_->commit().bytes;
    storage.sync_folder(layout.unfinished());
  }
  record_.basis = basis_;
  record_.ends_task = ends_task;
  commit_file(job_->staging, layout.commit_record(name()), to_json(record_));
  storage.sync_folder(layout.unfinished());

  ++part_;
  record_ = {};
  metered_ = 0;
  sink_.reset();
  origins_.reset();
  rejects_.reset();
}

}  // namespace tokenmill
