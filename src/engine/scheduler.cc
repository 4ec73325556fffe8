#include "engine/scheduler.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace tokenmill {
namespace {

constexpr auto kTick = std::chrono::milliseconds(100);

// No more is read past this, so that a run of huge documents is not held once for every slot.
constexpr std::size_t kMostBytesInFlight = std::size_t{256} << 20;

// A table's reader decodes pages of many megabytes at once. When no other task is left to turn to,
// the other workers live meanwhile on parcels that were read ahead, up to these limits.
constexpr std::size_t kBytesAhead = std::size_t{24} << 20;
constexpr std::size_t kParcelsAhead = 192;

struct Slot {
  Parcel parcel;
  std::exception_ptr error;  // Waits for the slot's turn to commit.
  std::size_t bytes = 0;
  bool ready = false;
};

struct OpenTask {
  std::size_t number = 0;
  std::unique_ptr<TaskRun> run;
  std::deque<Slot*> in_flight;  // In reading order.
  std::deque<Slot> ahead;       // Read, and to follow those.
  std::size_t bytes_ahead = 0;
  bool is_table = false;
  bool reading = false;
  bool committing = false;
  bool all_read = false;
};

using Lock = std::unique_lock<std::mutex>;

// Runs `step` without the lock, and keeps what it throws.
template <typename Step>
void unlocked(Lock& lock, std::exception_ptr& error, const Step& step) {
  lock.unlock();
  try {
    step();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
}

class Scheduler {
 public:
  // One task can keep all workers busy past a slow parcel, yet leaves slots for the next task.
  Scheduler(const Work& work, std::size_t workers)
      : work_(&work),
        has_company_(workers > 1),
        window_((2 * workers) + 4),
        slots_(window_ + workers),
        end_(work.tasks) {
    for (Slot& slot : slots_) free_.push_back(&slot);
  }

  // A worker's life. `between` runs after each parcel.
  void work(const std::function<void()>& between) {
    try {
      Processor process;
      Lock lock(mutex_);
      while (OpenTask* task = wait_for_reader(lock)) {
        should_read_ahead(*task) ? read_ahead(*task, lock) : carry_parcel(*task, process, lock);
        lock.unlock();
        if (between) between();
        lock.lock();
      }
    } catch (...) {
      stop(std::current_exception());
    }
  }

  // Returns whether the work is over.
  bool wait_a_tick() {
    Lock lock(mutex_);
    return over_.wait_for(lock, kTick, [this] { return is_over(); });
  }

  void stop(const std::exception_ptr& error) {
    const Lock lock(mutex_);
    fail_from(0, error);
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // The open task that is next in input order is at the front.
  [[nodiscard]] bool is_over() const {
    return next_ >= end_ && (open_.empty() || open_.front().number >= end_);
  }

  void fail_from(std::size_t task, const std::exception_ptr& error) {
    end_ = task;
    error_ = error;
    notify();
  }

  void notify() {
    changed_.notify_all();
    if (is_over()) over_.notify_all();
  }

  [[nodiscard]] bool should_read_ahead(const OpenTask& task) const {
    return task.is_table && has_company_ && next_ >= end_ && !task.reading && !task.all_read &&
           task.bytes_ahead < kBytesAhead && task.ahead.size() < kParcelsAhead;
  }

  // The earliest task that has a parcel to give. Null once the work is over.
  OpenTask* wait_for_reader(Lock& lock) {
    for (; !is_over(); changed_.wait(lock)) {
      if (free_.empty() || bytes_in_flight_ > kMostBytesInFlight) continue;
      for (OpenTask& task : open_) {
        const bool has_parcel = !task.ahead.empty() || (!task.reading && !task.all_read);
        if (task.number < end_ && has_parcel && task.in_flight.size() < window_) return &task;
      }
      if (next_ < end_) {
        auto run = work_->open(next_);
        OpenTask& task = open_.emplace_back();
        task.number = next_++;
        task.run = std::move(run);
        return &task;
      }
    }
    return nullptr;
  }

  void read(OpenTask& task, Slot& slot, Lock& lock) {
    task.reading = true;
    bool more = false;
    unlocked(lock, slot.error, [&] {
      slot.parcel.batch.clear();
      slot.parcel.table_bytes = slot.parcel.unpacked_bytes = 0;
      more = task.run->read(slot.parcel);
    });
    slot.bytes =
        slot.parcel.batch.raw.size() + slot.parcel.table_bytes + slot.parcel.unpacked_bytes;
    task.is_table = slot.parcel.table_bytes > 0;
    task.reading = false;
    task.all_read = !more;
    if (more) changed_.notify_one();
  }

  void read_ahead(OpenTask& task, Lock& lock) {
    Slot slot;
    read(task, slot, lock);
    task.bytes_ahead += slot.bytes;
    task.ahead.push_back(std::move(slot));
  }

  void take_from_ahead(OpenTask& task, Slot& slot) {
    Slot& waiting = task.ahead.front();
    std::swap(slot, waiting);
    if (Batch& batch = slot.parcel.batch; batch.rows.empty()) {
      // The large buffers stay in use, and so in the cache.
      waiting.parcel.batch.clear();
      std::swap(batch.text, waiting.parcel.batch.text);
      std::swap(batch.tokens, waiting.parcel.batch.tokens);
    }
    task.bytes_ahead -= slot.bytes;
    task.ahead.pop_front();
    if (!task.ahead.empty()) changed_.notify_one();
  }

  void carry_parcel(OpenTask& task, Processor& process, Lock& lock) {
    Slot& slot = *free_.back();  // The one most likely to be in a cache.
    free_.pop_back();
    task.in_flight.push_back(&slot);
    task.ahead.empty() ? read(task, slot, lock) : take_from_ahead(task, slot);
    bytes_in_flight_ += slot.bytes;

    if (!slot.error && task.number < end_) {
      unlocked(lock, slot.error, [&] {
        if (!process) process = work_->new_processor();
        process(slot.parcel);
      });
    }
    slot.ready = true;
    if (!task.committing) commit_ready(task, lock);
  }

  // A parcel that is early stays parked, and whoever finishes the one before it commits both.
  void commit_ready(OpenTask& task, Lock& lock) {
    task.committing = true;
    while (!task.in_flight.empty() && task.in_flight.front()->ready) {
      Slot& slot = *task.in_flight.front();
      if (!slot.error && task.number < end_) {
        unlocked(lock, slot.error, [&] {
          task.run->commit(slot.parcel);
          slot.parcel.batch.clear();  // Which frees a huge one now.
        });
      }
      if (slot.error && task.number < end_) fail_from(task.number, slot.error);
      task.in_flight.pop_front();
      slot.error = nullptr;
      slot.ready = false;
      free_.push_back(&slot);
      const bool held_all_back = bytes_in_flight_ > kMostBytesInFlight;
      bytes_in_flight_ -= slot.bytes;
      held_all_back ? changed_.notify_all() : changed_.notify_one();
    }
    task.committing = false;
    if (task.all_read && task.in_flight.empty() && task.ahead.empty()) {
      open_.remove_if([&task](const OpenTask& other) { return &other == &task; });
      notify();
    }
  }

  const Work* work_;
  bool has_company_;
  std::size_t window_;
  std::vector<Slot> slots_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable over_;
  std::vector<Slot*> free_;
  std::list<OpenTask> open_;
  std::size_t bytes_in_flight_ = 0;
  std::size_t next_ = 0;
  std::size_t end_;  // Tasks from here on don't run: lowered by a failure.
  std::exception_ptr error_;
};

}  // namespace

void run_tasks(const Work& work, unsigned threads) {
  Scheduler scheduler(work, std::max(threads, 1U));
  if (threads == 0) {
    auto last = std::chrono::steady_clock::now();
    scheduler.work([&] {
      const auto now = std::chrono::steady_clock::now();
      if (now - last < kTick) return;
      last = now;
      work.tick();
    });
  } else {
    std::vector<std::jthread> workers;
    try {
      for (unsigned i = 0; i < threads; ++i) workers.emplace_back([&] { scheduler.work({}); });
      while (!scheduler.wait_a_tick()) work.tick();
    } catch (...) {
      scheduler.stop(std::current_exception());
    }
  }
  scheduler.rethrow();
}

}  // namespace tokenmill
