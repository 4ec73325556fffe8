#include "engine/task_writer.h"

#include <utility>

#include "engine/bad_files.h"
#include "engine/counting.h"
#include "engine/kept_work.h"
#include "engine/open_shards.h"
#include "engine/planning.h"
#include "engine/shuffle/spill.h"

namespace tokenmill {

ResumePoint TaskWriter::resume() {
  basis_ = task_basis(*job_, *task_);
  const std::vector<CommitRecord> kept = kept_records(*job_, *task_);
  for (const CommitRecord& record : kept) {
    for (const Tally& tally : record.tallies) {
      judge(tally, record.ends_task || &tally != &record.tallies.back());
    }
  }
  budget_ = budget_after(*task_, kept);
  if (kept.empty()) return {};
  if (kept.back().ends_task) return {.range = task_->ranges.size()};
  part_ = kept.size();
  tally_ = kept.back().tallies.back();
  for (const auto& [input, tally] : latest_tallies(kept)) {
    if (input != tally_.input) range_line_ += tally.lines + 1;
  }
  tally_.lines = 0;  // They are counted again on the way.
  return {.range = task_->range_of(tally_.input), .records = tally_.counts.records_read};
}

void TaskWriter::write(const Parcel& parcel) {
  if (cut_) return;
  range_ = &task_->ranges[parcel.range];
  tally_.input = range_->input;
  if (tally_.fault.empty()) {
    take(parcel);
    tally_.fault = parcel.fault;
    if (range_->begin == 0 && is_hopeless(tally_, job_->options)) {
      tally_.fault = why_bad(tally_, job_->options);
    }
    if (!tally_.fault.empty()) given_up_ = parcel.range;
  }
  const bool ends_range = parcel.ends_range || tally_.cut;
  const bool reads_input = task_->signs || !job_->dedup.is_on();
  if (reads_input && (ends_range || !tally_.fault.empty())) check_unchanged(*job_, range_->input);
  judge(tally_, ends_range);
  if (ends_range) end_range();
}

void TaskWriter::take(const Parcel& parcel) {
  const Batch& batch = parcel.batch;
  const bool has_records = parcel.first_row < batch.rows.size() || !batch.rejects.empty();
  if (has_records && signed_ && signed_->is_full()) end_part_in_range();
  auto reject = batch.rejects.begin();
  std::size_t written = parcel.first_row;
  std::size_t row = parcel.first_row;
  while (!tally_.cut) {
    if (reject != batch.rejects.end() && reject->rows_before <= row) {
      set_aside(*reject++);
    } else if (row == batch.rows.size()) {
      break;
    } else if (batch.rows[row].rejected) {
      ++row;
      continue;
    } else if (batch.rows[row].dropped != nullptr || task_->signs ||
               take_document(batch, row, written)) {
      count(batch, row++);
    } else {
      tally_.cut = true;
      break;
    }
    budget_.spend(1, 0);
    tally_.cut = budget_.is_spent();
  }
  if (!task_->signs) {
    write_rows(batch, written, row);
  } else if (has_records) {
    write_signed(parcel, row);
  }
  tally_.lines += batch.lines;
}

// Returns whether the budget has room for it. The rows before `written` are in the shards.
bool TaskWriter::take_document(const Batch& batch, std::size_t row, std::size_t& written) {
  const std::uint64_t tokens = job_->token_bytes == 0 ? 0 : batch.tokens.length(row);
  if (tokens > budget_.tokens) return false;
  const std::uint64_t bytes = job_->bytes_in_shard(batch, row);
  if (part_bytes_ > 0 && part_bytes_ + bytes > job_->options.shard_size) {
    write_rows(batch, std::exchange(written, row), row);
    end_part_in_range();
  }
  part_bytes_ += bytes;
  budget_.spend(0, tokens);
  tally_.counts.tokens += tokens;
  return true;
}

void TaskWriter::count(const Batch& batch, std::size_t row) {
  const std::uint64_t alike = count_row(batch.rows[row], tally_.counts);
  if (job_->dedup.paragraphs && !task_->signs) tally_.paragraphs_cut += batch.keys.length(row);
  if (batch.rows[row].dropped == nullptr) {
    if (batch.ids.length(row) > 0) ++tally_.with_id;
  } else if (!task_->signs) {
    const std::uint64_t line = tally_.lines + batch.rows[row].line + 1;
    drafts().add_dropped(batch, row, range_->input, line, alike);
  }
}

void TaskWriter::set_aside(const Reject& reject) {
  const std::uint64_t line = tally_.lines + reject.line + 1;
  count_reject(reject, line, tally_);
  if (!task_->signs) drafts().add(reject, range_->input, line);
}

void TaskWriter::write_rows(const Batch& batch, std::size_t begin, std::size_t end) {
  if (!shards_ && job_->options.shuffle) {
    shards_ = spill_writer(*job_, task_->number, part_, *meters_);
  } else if (!shards_) {
    shards_ = std::make_unique<OpenShards>(*job_, name(), *meters_);
  }
  shards_->write(batch, begin, end, range_->input, tally_.lines);
}

void TaskWriter::write_signed(const Parcel& parcel, std::size_t end_row) {
  if (!signed_) signed_.emplace(*job_, name(), *meters_);
  signed_->write(parcel, end_row, range_line_, tally_.lines);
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
  cut_ = tally_.cut;
  range_line_ += tally_.lines + 1;
  record_.tallies.push_back(std::exchange(tally_, {}));
  if (cut_ || range_ == &task_->ranges.back()) commit_part(true);
}

void TaskWriter::end_part_in_range() {
  record_.tallies.push_back(tally_);
  commit_part(false);
}

void TaskWriter::commit_part(bool ends_task) {
  if (signed_) record_.shards = signed_->commit();
  if (shards_) record_.shards = shards_->commit();
  if (drafts_) record_.drafts = drafts_->commit();
  record_.basis = basis_;
  record_.ends_task = ends_task;
  commit_record(*job_, name(), record_);

  ++part_;
  record_ = {};
  part_bytes_ = 0;
  shards_.reset();
  signed_.reset();
  drafts_.reset();
}

}  // namespace tokenmill
