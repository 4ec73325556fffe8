#include "engine/task_run.h"

#include <utility>

#include "engine/task_writer.h"

namespace tokenmill {
namespace {

class PrepareRun final : public TaskRun {
 public:
  PrepareRun(const Job& job, const Task& task, Meters& meters)
      : job_(&job), task_(&task), meters_(&meters), writer_(job, task, meters) {}

  bool read(Parcel& parcel) override {
    meters_->read.time([&] { read_range(parcel); });
    return range_ < task_->ranges.size();
  }

  void commit(const Parcel& parcel) override {
    meters_->write.time([&] { writer_.write(parcel); });
  }

 private:
  void read_range(Parcel& parcel) {
    if (!source_) {
      const Range& range = task_->ranges[range_];
      source_ = open_source(job_->plan.inputs[range.input], range.begin, range.end, job_->reading);
    }
    const std::uint64_t before = source_->position();
    parcel.range = range_;
    parcel.parser = source_->parser();
    parcel.ends_range = !source_->read(parcel.batch);
    meters_->stored_bytes += source_->position() - before;
    meters_->decoded_bytes += parcel.batch.raw.size();
    if (parcel.ends_range) {
      source_.reset();
      ++range_;
    }
  }

  const Job* job_;
  const Task* task_;
  Meters* meters_;
  std::size_t range_ = 0;
  std::unique_ptr<Source> source_;
  TaskWriter writer_;
};

Processor new_processor(const Job& job, Meters& meters) {
  std::vector<std::shared_ptr<Stage>> stages;
  stages.reserve(job.stages.size());
  for (const StageSpec& spec : job.stages) stages.push_back(spec.make());
  return [&meters, stages = std::move(stages)](Parcel& parcel) {
    meters.parse.time([&] { parcel.parser->parse(parcel.batch); });
    for (std::size_t i = 0; i < stages.size(); ++i) {
      meters.stages[i].time([&] { stages[i]->run(parcel.batch); });
    }
  };
}

}  // namespace

Work work_for(const Job& job, Meters& meters, std::function<void()> tick) {
  const auto open = [&job, &meters](std::size_t task) {
    return std::make_unique<PrepareRun>(job, job.plan.tasks[task], meters);
  };
  return {.tasks = job.plan.tasks.size(),
          .open = open,
          .new_processor = [&job, &meters] { return new_processor(job, meters); },
          .tick = std::move(tick)};
}

}  // namespace tokenmill
