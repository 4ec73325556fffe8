#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "gpu/device/device.h"

namespace tokenmill::gpu {

inline constexpr unsigned kEmulatedLanes = 4;  // CPU threads for a kernel.

// Runs jobs in order on a thread. Its destructor waits for them.
class WorkQueue {
 public:
  using Done = std::shared_future<std::chrono::steady_clock::time_point>;

  WorkQueue();
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue();

  void add(std::function<void()> job);
  // Ready when the jobs so far are done.
  Done mark();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  bool is_ending_ = false;
  std::thread thread_;
};

// With no queue, the caller does the work.
std::unique_ptr<Stream> new_emulated_stream(std::shared_ptr<WorkQueue> queue);
std::unique_ptr<Event> new_emulated_event(bool is_timed);

}  // namespace tokenmill::gpu
