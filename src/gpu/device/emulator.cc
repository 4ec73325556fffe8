#include "gpu/device/emulator.h"

#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include "gpu/device/emulated_stream.h"
#include "gpu/device/span.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

// No more than CUDA promises.
constexpr std::align_val_t kAlignment{256};
constexpr int kRubbish = 0xA5;

class Emulator final : public Device {
 public:
  explicit Emulator(std::uint64_t memory_bytes) : free_(memory_bytes) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::uint64_t free_bytes() override {
    const std::scoped_lock lock(mutex_);
    return free_;
  }

  void* allocate(Memory memory, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    const std::size_t charged = memory == Memory::kDevice ? bytes : 0;
    if (charged > free_) {
      throw Error("failed to allocate " + std::to_string(bytes) + " bytes on " + info_.name +
                  ": out of memory");
    }
    void* const address = std::memset(operator new(bytes, kAlignment), kRubbish, bytes);
    free_ -= charged;
    charges_[address] = charged;
    return address;
  }

  void release(Memory, void* address) noexcept override {
    if (getpid() != process_) return;  // The streams' threads stayed in the parent.
    for (const auto& queue : queues()) queue->mark().wait();
    const std::scoped_lock lock(mutex_);
    free_ += charges_.extract(address).mapped();
    operator delete(address, kAlignment);
  }

  std::unique_ptr<Stream> new_stream() override {
    // After a fork there is no thread to join.
    const std::shared_ptr<WorkQueue> queue(new WorkQueue, [process = process_](WorkQueue* ended) {
      if (getpid() == process) delete ended;
    });
    const std::scoped_lock lock(mutex_);
    std::erase_if(queues_, [](const auto& known) { return known.expired(); });
    queues_.emplace_back(queue);
    return new_emulated_stream(queue);
  }

  std::unique_ptr<Stream> borrow_stream(std::uintptr_t handle) override {
    if (handle <= 1) return new_emulated_stream(nullptr);
    for (const auto& queue : queues()) {
      if (reinterpret_cast<std::uintptr_t>(queue.get()) == handle) {
        return new_emulated_stream(queue);
      }
    }
    fault("a stream that is borrowed doesn't exist");
  }

  std::unique_ptr<Event> new_event(bool is_timed) override { return new_emulated_event(is_timed); }

  std::shared_ptr<void> make_current() override { return nullptr; }

 private:
  std::vector<std::shared_ptr<WorkQueue>> queues() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<WorkQueue>> alive;
    for (const auto& known : queues_) {
      if (auto queue = known.lock()) alive.push_back(std::move(queue));
    }
    return alive;
  }

  DeviceInfo info_{.name = "a GPU emulated on the CPU", .is_emulated = true};
  pid_t process_ = getpid();
  std::mutex mutex_;
  std::uint64_t free_;
  std::map<void*, std::size_t> charges_;
  std::vector<std::weak_ptr<WorkQueue>> queues_;
};

}  // namespace

std::unique_ptr<Device> new_emulator(std::uint64_t memory_bytes) {
  return std::make_unique<Emulator>(memory_bytes);
}

}  // namespace tokenmill::gpu
