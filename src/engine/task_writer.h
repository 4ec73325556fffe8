#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/commit_record.h"
#include "engine/job.h"
#include "engine/scheduler.h"
#include "formats/origins.h"
#include "formats/sink.h"

namespace tokenmill {

// Where a task goes on. Rows and rejects are counted apart: many records can start on one line,
// and then nothing says how the two kinds interleave.
struct ResumePoint {
  std::size_t range = 0;  // Past the last one if the task is done.
  std::uint64_t rows = 0;
  std::uint64_t rejects = 0;
};

// Accounts for each of a task's records, and cuts its documents into shards. It decides record by
// record, so where the batches end makes no difference. Under --on-bad-file fail, a bad input
// throws BadRange.
class TaskWriter {
 public:
  TaskWriter(const Job& job, const Task& task, Meters& meters)
      : job_(&job), task_(&task), meters_(&meters) {}

  // Takes up the shards that an earlier attempt finished. Call it first.
  ResumePoint resume();
  // Takes the task's parcels in order. The last one commits the last shard.
  void write(const Parcel& parcel);
  // Whether the rest of that range would be ignored. Any thread may ask.
  [[nodiscard]] bool gave_up_on(std::size_t range) const { return given_up_ == range; }

 private:
  void take(const Batch& batch, std::size_t first_row);
  void count(const Batch& batch, std::size_t row);
  void set_aside(const Reject& reject);
  void write_rows(const Batch& batch, std::size_t begin, std::size_t end);
  void check_unchanged() const;
  void judge(const Tally& tally, bool ends_range) const;
  void end_range();
  void commit_shard(bool ends_task);
  [[nodiscard]] std::string name() const { return shard_name(task_->number, part_); }

  const Job* job_;
  const Task* task_;
  Meters* meters_;
  std::string basis_;

  const Range* range_ = nullptr;
  Tally tally_;  // Its lines are those of the range before the current batch.
  std::atomic<std::size_t> given_up_ = SIZE_MAX;

  std::uint64_t part_ = 0;
  CommitRecord record_;
  std::uint64_t metered_ = 0;  // How many of its documents the meters have.
  std::unique_ptr<Sink> sink_;
  std::optional<OriginsWriter> origins_;
  std::optional<StagedFile> rejects_;
};

}  // namespace tokenmill
