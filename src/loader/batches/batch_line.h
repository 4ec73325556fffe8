#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "loader/batches/batch_device.h"
#include "loader/batches/prefetcher.h"
#include "loader/batches/read_ahead.h"
#include "loader/batches/shared_blocks.h"

namespace tokenmill::loader {

enum class BatchForm : std::uint8_t {
  kWide,
  kNarrow,
  kUnread,  // Narrow, as BatchBuilder::describe() gives it.
};

// Batches in the host's memory, read and made ahead of their use.
class BatchLine final : public Line {
 public:
  // The run, `poll` and `shared`, which may be null, must outlive this. The caller of next() calls
  // `poll` while a remote file or another job is awaited.
  BatchLine(const LineSteps& steps, BatchForm form, const std::function<void()>& poll,
            SharedWork* shared);
  BatchLine(const BatchLine&) = delete;
  BatchLine& operator=(const BatchLine&) = delete;
  ~BatchLine() override { stopping_ = true; }

  TrainingBatch next() override;
  // Whether next() would return at once.
  [[nodiscard]] bool has_next() { return prefetcher_.has_next(); }

 private:
  [[nodiscard]] Prefetcher::Maker new_maker();
  void poll_as_caller();

  const Run* run_;
  BatchForm form_;
  const std::function<void()>* poll_;
  SharedWork* shared_;
  ReadAhead::FirstSample first_sample_;
  std::atomic<std::thread::id> caller_;
  std::exception_ptr interruption_;  // What `poll` threw.
  std::atomic<bool> stopping_ = false;
  std::function<void()> while_waiting_;
  std::unique_ptr<ReadAhead> read_ahead_;
  std::unique_ptr<SharedBlocks> blocks_;
  Prefetcher prefetcher_;  // Last, since its threads use the rest.
};

}  // namespace tokenmill::loader
