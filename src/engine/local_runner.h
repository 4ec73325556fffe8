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

// Runs a job's tasks in this process, shows their progress on the thread that made it, and stops
// them all once `on_progress` throws.
class LocalRunner final : public Attempt::Runner {
 public:
  using PhaseSeconds = std::vector<std::pair<std::string_view, double>>;

  // The job must be planned. Sets its pulse.
  LocalRunner(Job& job, Meters& meters, std::function<void(const Progress&)> on_progress);

  void run(std::span<const Task> tasks) override;
  void resolve(std::span<const ResolveTask> tasks) override;
  std::vector<ManifestShard> shuffle(const Ledger& ledger);

  // What the meters have of the plan's tasks.
  void show_tasks(bool signs);
  // For long steps between phases, so that they can be stopped too.
  void show_again() const { on_progress_(shown_); }
  // Empty if the job has only one phase.
  [[nodiscard]] const PhaseSeconds& phase_seconds() const { return phase_seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  void run_phase(std::string_view phase, const Work& work);
  void show(const Progress& now);
  void pulse();

  const Job* job_;
  Meters* meters_;
  std::function<void(const Progress&)> on_progress_;
  std::uint64_t input_bytes_;
  Progress shown_;
  PhaseSeconds phase_seconds_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::function<void()> tick_;  // That of the phase under way.
  Clock::time_point next_tick_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace tokenmill
