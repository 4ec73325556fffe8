#include "engine/phases.h"

#include <algorithm>

#include "base/quoting.h"
#include "engine/crew/dispatcher.h"
#include "engine/drop_log.h"
#include "engine/shuffle/merge.h"
#include "engine/shuffle/spill.h"
#include "engine/side_by_side.h"
#include "engine/task_run.h"

namespace tokenmill {
namespace {

// Under a limit, the bytes that the run looks set to read.
std::uint64_t bytes_expected(const Progress& now, const Budget& budget) {
  const double done =
      std::max(static_cast<double>(now.documents) / static_cast<double>(budget.records),
               static_cast<double>(now.tokens) / static_cast<double>(budget.tokens));
  const auto read = static_cast<double>(now.bytes_read);
  if (read >= done * static_cast<double>(now.bytes_total)) return now.bytes_total;
  return static_cast<std::uint64_t>(read / done);
}

}  // namespace

Phases::Phases(Job& job, Meters& meters, std::function<void(const Progress&)> on_progress,
               Dispatcher* dispatcher)
    : job_(&job),
      meters_(&meters),
      on_progress_(std::move(on_progress)),
      dispatcher_(dispatcher),
      input_bytes_(job.plan.bytes()) {
  shown_.bytes_total = input_bytes_;
  job.pulse = [this] { pulse(); };
}

void Phases::run(std::span<const Task> tasks) {
  const bool signs = tasks.front().signs;
  run_phase(signs ? "sign" : "write",
            work_for(*job_, tasks, *meters_, [this, signs] { show_tasks(signs); }),
            {.kind = signs ? Order::Kind::kSign : Order::Kind::kWrite,
             .first = tasks.front().number,
             .count = tasks.size(),
             .budget = tasks.front().budget});
}

void Phases::resolve(std::span<const ResolveTask> tasks) {
  const Resolver& resolver = *job_->resolver;
  const ResolveStep step = tasks.front().step;
  meters_->resolved_bytes = 0;
  const auto tick = [&, total = resolver.bytes_to_read(step)] {
    show({.bytes_read = meters_->resolved_bytes, .bytes_total = total, .phase = doing(step)});
  };
  const auto run_one = [&](std::size_t i) { resolver.run(tasks[i], *meters_); };
  run_phase("resolve", calls(tasks.size(), run_one, tick),
            {.kind = Order::Kind::kResolve,
             .first = tasks.front().number,
             .count = tasks.size(),
             .step = step});
}

std::vector<ManifestShard> Phases::shuffle(const Ledger& ledger) {
  const ShuffleMerge merge(*job_, ledger.parts);
  meters_->stored_bytes = meters_->documents = meters_->tokens = 0;
  shuffle_buckets(merge, 0, tokenmill::shuffle_buckets(*job_));
  return merge.shards();
}

void Phases::shuffle_buckets(const ShuffleMerge& merge, std::uint64_t first, std::uint64_t count) {
  const auto tick = [this, total = merge.spilled_bytes()] {
    show({meters_->stored_bytes, total, meters_->documents, meters_->tokens, "shuffling"});
  };
  run_phase("shuffle", merge.work(first, count, *meters_, tick),
            {.kind = Order::Kind::kShuffle, .first = first, .count = count});
}

std::vector<FileSummary> Phases::join_logs(const Ledger& ledger) {
  if (dispatcher_ == nullptr) return publish_logs(*job_, ledger);
  return dispatcher_->run({.kind = Order::Kind::kJoinLogs}, [this] { show(shown_); });
}

void Phases::show_tasks(bool signs) {
  Progress now{meters_->stored_bytes, input_bytes_, meters_->documents, meters_->tokens};
  now.bytes_total = bytes_expected(now, Budget::of(job_->options));
  if (job_->dedup.is_on()) now.phase = signs ? "signing" : "writing";
  show(now);
}

void Phases::run_phase(std::string_view phase, const Work& work, const Order& order) {
  const Clock::time_point start = Clock::now();
  if (job_->dedup.is_on()) work.tick();  // A phase may be over before the first that is due.
  if (dispatcher_ != nullptr) {
    dispatcher_->run(order, work.tick);
  } else {
    run_here(phase, work);
  }
  if (!job_->dedup.is_on() && !job_->options.shuffle) return;
  auto known = std::ranges::find(phase_seconds_, phase, &PhaseSeconds::value_type::first);
  if (known == phase_seconds_.end()) known = phase_seconds_.emplace(known, phase, 0);
  known->second += std::chrono::duration<double>(Clock::now() - start).count();
}

void Phases::run_here(std::string_view phase, Work work) {
  if (std::exchange(processors_phase_, phase) != phase) processors_.clear();
  processors_.resize(job_->workers);
  std::atomic<std::size_t> taken = 0;
  work.new_processor = [&, make = work.new_processor]() -> Processor {
    Processor& kept = processors_.at(taken++);
    if (!kept) kept = make();
    return std::ref(kept);
  };
  tick_ = work.tick;
  const bool is_single = job_->options.runner == tokenmill::Runner::kSingle;
  try {
    run_tasks(work, is_single ? 0 : job_->workers);
  } catch (...) {
    tick_ = nullptr;
    throw;
  }
  tick_ = nullptr;
}

void Phases::show(const Progress& now) {
  shown_ = now;
  try {
    on_progress_(now);
  } catch (...) {
    stopping_ = true;
    job_->storage().interrupt();
    throw;
  }
}

// Where the calling thread is the worker, nothing else shows progress during a long step.
void Phases::pulse() {
  if (stopping_) throw Stopped();
  if (std::this_thread::get_id() != caller_ || !tick_ || Clock::now() < next_tick_) return;
  next_tick_ = Clock::now() + std::chrono::milliseconds(100);
  try {
    tick_();
  } catch (const Error& error) {
    throw SystemError(error);  // Or it could be taken for a fault of the input being read.
  }
}

}  // namespace tokenmill
