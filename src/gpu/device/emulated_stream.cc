#include "gpu/device/emulated_stream.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "gpu/device/span.h"

namespace tokenmill::gpu {
namespace {

using Clock = std::chrono::steady_clock;

// Neighbours go to different lanes, and every other lane goes backwards.
void run_kernel(const Launch& launch) {
  std::vector<std::jthread> lanes;
  for (std::uint64_t lane = 0; lane < std::min<std::uint64_t>(kEmulatedLanes, launch.threads);
       ++lane) {
    lanes.emplace_back([&launch, lane] {
      is_emulating_kernel = true;
      const std::uint64_t turns = (launch.threads - lane + kEmulatedLanes - 1) / kEmulatedLanes;
      for (std::uint64_t turn = 0; turn < turns; ++turn) {
        const std::uint64_t place = lane % 2 == 0 ? turn : turns - 1 - turn;
        launch.on_cpu(launch.body, (place * kEmulatedLanes) + lane);
      }
    });
  }
}

class EmulatedEvent final : public Event {
 public:
  explicit EmulatedEvent(bool is_timed) : is_timed_(is_timed) {}

  static EmulatedEvent& of(Event& event) { return dynamic_cast<EmulatedEvent&>(event); }

  bool is_done() override {
    const WorkQueue::Done done = last();
    return !done.valid() || done.wait_for(Clock::duration::zero()) == std::future_status::ready;
  }

  void wait() override {
    if (const WorkQueue::Done done = last(); done.valid()) done.wait();
  }

  double seconds_since(Event& earlier) override {
    return std::chrono::duration<double>(time() - of(earlier).time()).count();
  }

  WorkQueue::Done last() {
    const std::scoped_lock lock(mutex_);
    return last_;
  }

  void set_last(WorkQueue::Done done) {
    const std::scoped_lock lock(mutex_);
    last_ = std::move(done);
  }

 private:
  Clock::time_point time() {
    if (!is_timed_ || !last().valid() || !is_done()) fault("an event has no time");
    return last().get();
  }

  bool is_timed_;
  std::mutex mutex_;
  WorkQueue::Done last_;
};

class EmulatedStream final : public Stream {
 public:
  explicit EmulatedStream(std::shared_ptr<WorkQueue> queue) : queue_(std::move(queue)) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    add([=] { std::memcpy(to, from, bytes); });
  }

  void fill(void* device_memory, std::uint8_t byte, std::size_t bytes) override {
    add([=] { std::memset(device_memory, byte, bytes); });
  }

  void run(const Launch& launch) override {
    const auto* const first = static_cast<const char*>(launch.body);
    add([kept = launch, body = std::vector(first, first + launch.body_size)]() mutable {
      kept.body = body.data();
      run_kernel(kept);
    });
  }

  void record(Event& event) override { EmulatedEvent::of(event).set_last(mark()); }

  void follow(Event& event) override {
    if (const auto done = EmulatedEvent::of(event).last(); done.valid()) {
      add([done] { done.wait(); });
    }
  }

  void finish() override { mark().wait(); }

  std::uintptr_t handle() override { return reinterpret_cast<std::uintptr_t>(queue_.get()); }

 private:
  void add(std::function<void()> job) { queue_ ? queue_->add(std::move(job)) : job(); }

  WorkQueue::Done mark() {
    if (queue_) return queue_->mark();
    std::promise<Clock::time_point> now;
    now.set_value(Clock::now());
    return now.get_future();
  }

  std::shared_ptr<WorkQueue> queue_;
};

}  // namespace

WorkQueue::WorkQueue() : thread_([this] { work(); }) {}

WorkQueue::~WorkQueue() {
  add([this] { is_ending_ = true; });
  thread_.join();
}

void WorkQueue::add(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_one();
}

WorkQueue::Done WorkQueue::mark() {
  const auto reached = std::make_shared<std::promise<Clock::time_point>>();
  Done done = reached->get_future();
  add([reached] { reached->set_value(Clock::now()); });
  return done;
}

void WorkQueue::work() {
  while (!is_ending_) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !jobs_.empty(); });
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

std::unique_ptr<Stream> new_emulated_stream(std::shared_ptr<WorkQueue> queue) {
  return std::make_unique<EmulatedStream>(std::move(queue));
}

std::unique_ptr<Event> new_emulated_event(bool is_timed) {
  return std::make_unique<EmulatedEvent>(is_timed);
}

}  // namespace tokenmill::gpu
