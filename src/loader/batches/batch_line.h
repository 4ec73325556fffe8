#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "loader/batches/prefetcher.h"
#include "loader/batches/read_ahead.h"
#include "loader/batches/shared_blocks.h"

namespace tokenmill::loader {

// A rank's batches at every `stride` steps from `first_step` on, read and made ahead of their use.
class BatchLine {
 public:
  // `run`, `poll` and `shared`, which may be null, must outlive this. The caller of next() calls
  // `poll` while a remote file or another job is awaited.
  BatchLine(const Run& run, std::uint64_t first_step, std::uint64_t stride, std::uint64_t count,
            const std::function<void()>& poll, SharedWork* shared);
  BatchLine(const BatchLine&) = delete;
  BatchLine& operator=(const BatchLine&) = delete;
  ~BatchLine() { stopping_ = true; }

  // May be called `count` times, and not again once it has thrown.
  TrainingBatch next();

 private:
  [[nodiscard]] Prefetcher::Maker new_maker();
  void poll_as_caller();

  const Run* run_;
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
