#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>

#include "gpu/batches/widener.h"
#include "loader/batches/batch_device.h"

namespace tokenmill::gpu {

// Keeps one launch ahead of the one that is being handed out. Subclasses bring the tokens.
class DeviceLine : public loader::Line {
 public:
  // `widener` and `poll` must outlive this.
  DeviceLine(Widener& widener, const loader::LineSteps& steps, const std::function<void()>& poll)
      : widener_(&widener), steps_(steps), poll_(&poll) {}

  TrainingBatch next() final;

 protected:
  // Whether launch() would have nothing to wait for.
  virtual bool is_at_hand() = 0;
  // Some of the batches from this one on.
  virtual Widener::Launched launch(std::uint64_t number) = 0;
  // Before a batch is handed out. It throws if the batch is not sound.
  virtual void settle(const Widener::Launched& /*launched*/, std::uint64_t /*number*/) {}

  [[nodiscard]] Widener& widener() const { return *widener_; }
  [[nodiscard]] const loader::LineSteps& steps() const { return steps_; }
  [[nodiscard]] const std::function<void()>& poll() const { return *poll_; }
  [[nodiscard]] TrainingBatch on_cpu(std::uint64_t number) const;

 private:
  void launch_next();

  Widener* widener_;
  loader::LineSteps steps_;
  const std::function<void()>* poll_;
  std::deque<Widener::Launched> ahead_;
  std::exception_ptr failure_;  // Of the launch after those, which is thrown at its own step.
  std::uint64_t launched_ = 0;
  std::uint64_t handed_ = 0;
};

}  // namespace tokenmill::gpu
