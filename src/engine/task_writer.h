#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "engine/commit_record.h"
#include "engine/job.h"
#include "engine/scheduler.h"
#include "formats/origins.h"
#include "formats/sink.h"

namespace tokenmill {

// Accounts for each of a task's records, and cuts its documents into shards. It decides record by
// record, so where the batches end makes no difference.
class TaskWriter {
 public:
  TaskWriter(const Job& job, const Task& task, Meters& meters)
      : job_(&job), task_(&task), meters_(&meters) {}

  // Takes the task's parcels in order. The last one commits the last shard.
  void write(const Parcel& parcel);

 private:
  void count(const Batch& batch, std::size_t row);
  void set_aside(const Reject& reject);
  void write_rows(const Batch& batch, std::size_t begin, std::size_t end);
  void end_range();
  void commit_shard(bool ends_task);
  [[nodiscard]] std::string name() const { return shard_name(task_->number, part_); }

  const Job* job_;
  const Task* task_;
  Meters* meters_;

  const Range* range_ = nullptr;
  Tally tally_;
  std::uint64_t lines_before_ = 0;  // Those of the range before the current batch.

  std::uint64_t part_ = 0;
  CommitRecord record_;
  std::uint64_t metered_ = 0;  // How many of its documents the meters have.
  std::unique_ptr<Sink> sink_;
  std::optional<OriginsWriter> origins_;
  std::optional<StagedFile> rejects_;
};

}  // namespace tokenmill
