#include "gpu/reads/queue/page_server.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "gpu/device/atomics.h"
#include "gpu/reads/staging.h"

namespace tokenmill::gpu {
namespace {

using Clock = std::chrono::steady_clock;

// An idle GPU rings within this time. A busy one may take long, so naps then grow with the wait.
constexpr std::chrono::microseconds kSpinning{100};
constexpr std::chrono::microseconds kLongestNap{1000};

// Past the process's end too, and where leak checkers can see it.
void keep_for_good(std::shared_ptr<void> object) {
  static auto& kept = *new std::vector<std::shared_ptr<void>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  kept.push_back(std::move(object));
}

}  // namespace

class PageServer::Work {
 public:
  Work(Device& device, const ReaderOptions& options, const PartLimits& limits,
       std::shared_ptr<loader::Warnings> warnings)
      : warnings_(std::move(warnings)), supply_(std::make_unique<PageSupply>(options, *warnings_)) {
    for (Slot& slot : slots_) {
      slot.signals = {device, 1};
      slot.signals.on_host()[0] = {};
      slot.requests = {device, limits.pages};
      slot.places = {device, limits.pages};
      slot.pages = {device, limits.pages * limits.page_bytes};
      std::ranges::fill(slot.pages.on_host(), 0);
    }
  }

  [[nodiscard]] Mailbox mailbox(std::size_t number) const {
    const Slot& slot = slots_[number];
    return {slot.signals.span(), slot.requests.span(), slot.places.span(), slot.pages.span()};
  }

  void expect(std::size_t number, std::uint64_t serial, std::vector<PagedFile> files) {
    {
      const std::scoped_lock lock(mutex_);
      Slot& slot = slots_[number];
      slot.serial = serial;
      slot.is_expected = true;
      slot.files = std::move(files);
    }
    changed_.notify_one();
  }

  Served withdraw(std::size_t number) {
    const std::scoped_lock lock(mutex_);
    Slot& slot = slots_[number];
    slot.serial = 0;
    slot.is_expected = false;
    slot.files.clear();
    return std::exchange(slot.served, {});
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
    changed_.notify_one();
  }

  void run() {
    while (const std::optional<Taken> round = next_round()) serve(*round);
    supply_.reset();
  }

 private:
  struct Slot {
    PinnedArray<Signals> signals;
    PinnedArray<PageRequest> requests;
    PinnedArray<std::uint32_t> places;
    Pages<Memory::kPinned> pages;

    // These change under the lock.
    std::atomic<std::uint64_t> serial = 0;  // 0 once it is withdrawn.
    bool is_expected = false;
    std::vector<PagedFile> files;
    Served served;
  };
  struct Taken {
    Slot* slot;
    std::uint64_t serial;
  };

  // Waits for a doorbell, and copies the requests under the lock: once the round is withdrawn, the
  // GPU may write others.
  std::optional<Taken> next_round() {
    std::unique_lock lock(mutex_);
    for (Clock::time_point since = Clock::now(); !is_stopped_;) {
      Slot* const slot = oldest_expected();
      if (slot == nullptr) {
        changed_.wait(lock);
        since = Clock::now();
      } else if (Signals& signals = slot->signals.on_host()[0];
                 load_across_bus(signals.asked) == slot->serial) {
        slot->is_expected = false;
        if (signals.requests == 0) continue;
        const auto requests = slot->requests.on_host().first(signals.requests);
        requests_.assign(requests.begin(), requests.end());
        files_ = std::exchange(slot->files, {});
        return Taken{slot, slot->serial};
      } else if (const Clock::duration waited = Clock::now() - since; waited < kSpinning) {
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
      } else {
        changed_.wait_for(lock, std::min<Clock::duration>(waited / 8, kLongestNap));
      }
    }
    return std::nullopt;
  }

  Slot* oldest_expected() {
    Slot* oldest = nullptr;
    for (Slot& slot : slots_) {
      if (slot.is_expected && (oldest == nullptr || slot.serial < oldest->serial)) oldest = &slot;
    }
    return oldest;
  }

  void serve(const Taken& round) {
    Slot& slot = *round.slot;
    Signals& signals = slot.signals.on_host()[0];
    Served served;
    try {
      served.host_hits =
          supply_->get(requests_, files_, slot.pages.on_host(), slot.places.on_host(), [&] {
            store_across_bus(signals.progress, ++reads_);
            return slot.serial == round.serial;
          });
    } catch (...) {
      served.failure = std::current_exception();
    }
    files_.clear();
    const std::scoped_lock lock(mutex_);
    if (slot.serial != round.serial) return;
    store_across_bus(signals.has_failed, std::uint64_t{served.failure ? 1U : 0U});
    slot.served = std::move(served);
    store_across_bus(signals.answered, round.serial);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_stopped_ = false;
  EachSlot<Slot> slots_;

  // The thread's own.
  std::shared_ptr<loader::Warnings> warnings_;
  std::unique_ptr<PageSupply> supply_;
  std::vector<PageRequest> requests_;
  std::vector<PagedFile> files_;
  std::uint64_t reads_ = 0;
};

PageServer::PageServer(Device& device, const ReaderOptions& options, const PartLimits& limits,
                       std::shared_ptr<loader::Warnings> warnings)
    : work_(std::make_shared<Work>(device, options, limits, std::move(warnings))),
      patience_(options.patience) {
  std::packaged_task<void()> task([work = work_.get()] { work->run(); });
  ended_ = task.get_future();
  thread_ = std::thread(std::move(task));
}

PageServer::~PageServer() {
  work_->stop();
  if (ended_.wait_for(patience_) == std::future_status::ready) {
    thread_.join();
    return;
  }
  keep_for_good(work_);  // The read may yet write to the pinned memory.
  thread_.detach();
}

Mailbox PageServer::mailbox(std::size_t slot) const { return work_->mailbox(slot); }

void PageServer::expect(std::size_t slot, std::uint64_t serial, std::vector<PagedFile> files) {
  work_->expect(slot, serial, std::move(files));
}

PageServer::Served PageServer::withdraw(std::size_t slot) { return work_->withdraw(slot); }

}  // namespace tokenmill::gpu
