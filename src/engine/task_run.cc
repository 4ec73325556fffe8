#include "engine/task_run.h"

#include <algorithm>
#include <utility>

#include "chat/chat_source.h"
#include "engine/bad_files.h"
#include "engine/chat/chat_plan.h"
#include "engine/dedup/spool_block.h"
#include "engine/dedup/spool_reader.h"
#include "engine/task_writer.h"

namespace tokenmill {
namespace {

// A fault travels with its parcel, so that the writer meets it in input order.
template <typename Step>
void noting_fault(Parcel& parcel, const Step& step) {
  parcel.fault = fault_of(parcel.input->path, step);
  if (parcel.fault.empty()) return;
  parcel.batch.clear();
  parcel.parser = nullptr;
  parcel.first_row = 0;
}

class PrepareRun final : public TaskRun {
 public:
  PrepareRun(const Job& job, const Task& task, Meters& meters)
      : job_(&job), task_(&task), meters_(&meters), writer_(job, task, meters) {}

  bool read(Parcel& parcel) override {
    if (!std::exchange(begun_, true)) next_ = writer_.resume();
    parcel.input = nullptr;
    parcel.parser = nullptr;
    if (next_.range == task_->ranges.size() || writer_.is_cut()) return false;
    meters_->read.time([&] { read_range(parcel); });
    return next_.range < task_->ranges.size();
  }

  void commit(const Parcel& parcel) override {
    if (parcel.input != nullptr) meters_->write.time([&] { writer_.write(parcel); });
  }

 private:
  void read_range(Parcel& parcel) {
    const Range& range = task_->ranges[next_.range];
    parcel.input = &job_->plan.inputs[range.input];
    parcel.range = next_.range;
    parcel.first_row = 0;
    bool more = false;
    noting_fault(parcel, [&] {
      if (job_->skipped.contains(range.input) || writer_.gave_up_on(next_.range)) return;
      more = read_batch(range, parcel);
    });
    parcel.ends_range = !more;

    const std::uint64_t size = range.end - range.begin;
    const std::uint64_t position = more ? std::min(source_->position(), size) : size;
    meters_->stored_bytes += position - std::exchange(position_, more ? position : 0);
    if (more) return;
    source_.reset();
    next_ = {.range = next_.range + 1};
  }

  bool read_batch(const Range& range, Parcel& parcel) {
    if (!source_) source_ = open(range);
    parcel.parser = source_->parser();
    const bool more = source_->read(parcel.batch);
    if (parcel.batch.table) parcel.table_bytes = source_->decoded_bytes(parcel.batch);
    if (spool_ && more) parcel.unpacked_bytes = unpacked_size(parcel.batch);
    if (is_catching_up()) pass_over_kept(parcel);
    if (!is_catching_up()) {
      meters_->decoded_bytes += source_->decoded_bytes(parcel.batch);
    } else if (!more) {
      throw SystemError(file_error(parcel.input->path,
                                   "it has fewer records than were read from it before; pass "
                                   "--overwrite to start over"));
    }
    return more;
  }

  std::unique_ptr<Source> open(const Range& range) {
    if (task_->signs || !job_->dedup.is_on()) {
      return open_records(*job_, range, meters_->decoded_bytes);
    }
    if (!spool_) spool_ = spool_reader(*job_, *task_, *meters_);
    return spool_->open(next_.range);
  }

  [[nodiscard]] bool is_catching_up() const { return next_.records > 0; }

  // Only parsing tells how many records a batch has. The stages leave dropped rows alone, so what
  // the kept shards hold is not tokenized again.
  void pass_over_kept(Parcel& parcel) {
    Batch& batch = parcel.batch;
    std::exchange(parcel.parser, nullptr)->parse(batch);
    auto reject = batch.rejects.begin();
    std::size_t row = 0;
    while (next_.records > 0) {
      if (reject != batch.rejects.end() && reject->rows_before <= row) {
        ++reject;
        --next_.records;
      } else if (row < batch.rows.size()) {
        if (!batch.rows[row].rejected) --next_.records;
        batch.rows[row++].dropped = "kept";
      } else {
        break;
      }
    }
    parcel.first_row = row;
    batch.rejects.erase(batch.rejects.begin(), reject);
  }

  const Job* job_;
  const Task* task_;
  Meters* meters_;
  bool begun_ = false;
  ResumePoint next_;  // The range being read, and how much of it is still to be passed over.
  std::unique_ptr<SpoolReader> spool_;
  std::unique_ptr<Source> source_;
  std::uint64_t position_ = 0;  // How much of the range the meters have.
  TaskWriter writer_;
};

Processor new_processor(const Job& job, bool signs, Meters& meters) {
  const std::size_t signing = job.dedup.is_on() ? job.dedup.stages_before + 1 : 0;
  const std::size_t first = signs ? 0 : signing;
  std::vector<std::shared_ptr<Stage>> stages(signs ? signing : job.stages.size());
  for (std::size_t i = first; i < stages.size(); ++i) stages[i] = job.stages[i].make();
  return [&job, &meters, signs, first, stages = std::move(stages)](Parcel& parcel) {
    if (parcel.parser) {
      meters.parse.time([&] { noting_fault(parcel, [&] { parcel.parser->parse(parcel.batch); }); });
    }
    for (std::size_t i = first; i < stages.size(); ++i) {
      meters.stages[i].time([&] { stages[i]->run(parcel.batch); });
    }
    if (signs) meters.spool.time([&] { pack_batch(job, parcel.first_row, parcel.batch); });
  };
}

}  // namespace

std::unique_ptr<Source> open_records(const Job& job, const Range& range,
                                     std::atomic<std::uint64_t>& table_bytes) {
  auto records = open_source(job.plan.inputs[range.input], range.begin, range.end, job.reading);
  if (!job.chats) return records;
  return chat_source(std::move(records), job.chats->schemas.at(job.schemas[range.input]),
                     job.chats->reading, table_bytes);
}

Work work_for(const Job& job, std::span<const Task> tasks, Meters& meters,
              std::function<void()> tick) {
  const auto open = [&job, tasks, &meters](std::size_t task) {
    return std::make_unique<PrepareRun>(job, tasks[task], meters);
  };
  return {.tasks = tasks.size(),
          .open = open,
          .new_processor = [&job, tasks,
                            &meters] { return new_processor(job, tasks[0].signs, meters); },
          .tick = std::move(tick)};
}

}  // namespace tokenmill
