#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <span>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "engine/attempt.h"
#include "engine/job.h"
#include "engine/scheduler.h"

namespace tokenmill {

class Dispatcher;
struct Order;
class ShuffleMerge;

// Runs a job's tasks, in this process or through a dispatcher. Shows their progress on the thread
// that made it, and stops them all once `on_progress` throws.
class Phases final : public Attempt::Runner {
 public:
  using PhaseSeconds = std::vector<std::pair<std::string_view, double>>;

  // The job must be planned. Sets its pulse.
  Phases(Job& job, Meters& meters, std::function<void(const Progress&)> on_progress,
         Dispatcher* dispatcher = nullptr);

  void run(std::span<const Task> tasks) override;
  void resolve(std::span<const ResolveTask> tasks) override;
  std::vector<ManifestShard> shuffle(const Ledger& ledger);
  void shuffle_buckets(const ShuffleMerge& merge, std::uint64_t first, std::uint64_t count);
  // As publish_logs().
  std::vector<FileSummary> join_logs(const Ledger& ledger);

  // What the meters have of the plan's tasks.
  void show_tasks(bool signs);
  // For long steps between phases, so that they can be stopped too.
  void show_again() const { on_progress_(shown_); }
  // Empty if the job has only one phase.
  [[nodiscard]] const PhaseSeconds& phase_seconds() const { return phase_seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  // `work` and `order` say the same.
  void run_phase(std::string_view phase, const Work& work, const Order& order);
  void run_here(std::string_view phase, Work work);
  void show(const Progress& now);
  void pulse();

  const Job* job_;
  Meters* meters_;
  std::function<void(const Progress&)> on_progress_;
  Dispatcher* dispatcher_;
  std::uint64_t input_bytes_;
  // Kept while tasks of one phase come singly, since their caches take a while to fill.
  std::vector<Processor> processors_;
  std::string_view processors_phase_;
  Progress shown_;
  PhaseSeconds phase_seconds_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::function<void()> tick_;  // That of the phase under way.
  Clock::time_point next_tick_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace tokenmill
