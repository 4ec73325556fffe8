#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/commit_record.h"
#include "engine/dedup/signed_part.h"
#include "engine/drop_log.h"
#include "engine/job.h"
#include "engine/part_writer.h"
#include "engine/scheduler.h"

namespace tokenmill {

// Where a task goes on.
struct ResumePoint {
  std::size_t range = 0;  // Past the last one if the task is done.
  std::uint64_t records = 0;
};

// Accounts for each of a task's records, and cuts its documents into parts. It decides record by
// record, so where the batches end makes no difference. Under --on-bad-file fail, a bad input
// throws BadRange. A task that signs writes signed parts, which end between batches, and no logs.
class TaskWriter {
 public:
  TaskWriter(const Job& job, const Task& task, Meters& meters)
      : job_(&job), task_(&task), meters_(&meters) {}

  // Takes up the parts that an earlier attempt finished. Call it first.
  ResumePoint resume();
  // Takes the task's parcels in order. The last one commits the last part.
  void write(const Parcel& parcel);
  // Whether the rest of that range would be ignored. Any thread may ask.
  [[nodiscard]] bool gave_up_on(std::size_t range) const { return given_up_ == range; }
  // Likewise for the rest of the task, once its budget is spent.
  [[nodiscard]] bool is_cut() const { return cut_; }

 private:
  void take(const Parcel& parcel);
  bool take_document(const Batch& batch, std::size_t row, std::size_t& written);
  void count(const Batch& batch, std::size_t row);
  void set_aside(const Reject& reject);
  void write_rows(const Batch& batch, std::size_t begin, std::size_t end);
  void write_signed(const Parcel& parcel, std::size_t end_row);
  void judge(const Tally& tally, bool ends_range) const;
  LogDrafts& drafts() { return drafts_ ? *drafts_ : drafts_.emplace(*job_, name()); }
  void end_range();
  void end_part_in_range();
  void commit_part(bool ends_task);
  [[nodiscard]] std::string name() const { return task_->part_name(part_); }

  const Job* job_;
  const Task* task_;
  Meters* meters_;
  std::string basis_;
  Budget budget_;
  std::atomic<bool> cut_ = false;

  const Range* range_ = nullptr;
  Tally tally_;                   // Its lines are those of the range before the current batch.
  std::uint64_t range_line_ = 0;  // Where the range starts, as a Place counts lines.
  std::atomic<std::size_t> given_up_ = SIZE_MAX;

  std::uint64_t part_ = 0;
  CommitRecord record_;
  std::uint64_t part_bytes_ = 0;  // As --shard-size counts them.
  std::unique_ptr<PartWriter> shards_;
  std::optional<SignedPartWriter> signed_;
  std::optional<LogDrafts> drafts_;
};

}  // namespace tokenmill
