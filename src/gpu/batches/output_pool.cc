#include "gpu/batches/output_pool.h"

#include <map>
#include <mutex>
#include <utility>

#include "loader/per_process.h"

namespace tokenmill::gpu {

struct OutputPool::Shared {
  struct Consumer {
    std::unique_ptr<Stream> stream;
    std::unique_ptr<Event> reached;
  };

  void take_back(Spare spare) {
    if (depth != loader::fork_depth()) {
      // The memory is the parent's, and the lock may be held for good.
      std::ignore = spare.release();
      return;
    }
    {
      const std::scoped_lock lock(mutex);
      if (!is_closed) {
        returned.push_back(std::move(spare));
        return;
      }
    }
    finish_consumers();
  }

  void finish_consumers() const {
    for (const auto& [handle, consumer] : consumers) finish_quietly(*consumer.stream);
  }

  std::uint64_t depth = loader::fork_depth();
  std::map<std::uintptr_t, Consumer> consumers;  // Only the pool changes them.
  std::mutex mutex;
  std::vector<Spare> returned;
  bool is_closed = false;
};

void finish_quietly(Stream& stream) noexcept {
  try {
    stream.finish();
  } catch (...) {
    return;
  }
}

OutputPool::OutputPool(Device& device, std::uint64_t values, std::size_t count)
    : device_(&device), values_(values), shared_(std::make_shared<Shared>()) {
  consumer(0);
  while (free_.size() < count) {
    free_.push_back(std::make_unique<DeviceArray<std::int64_t>>(device, values));
  }
}

OutputPool::~OutputPool() {
  std::vector<Spare> returned;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->is_closed = true;
    returned.swap(shared_->returned);
  }
  shared_->finish_consumers();
}

Stream& OutputPool::consumer(std::uintptr_t handle) {
  if (handle == 1) handle = 0;
  auto found = shared_->consumers.find(handle);
  if (found == shared_->consumers.end()) {
    Shared::Consumer added{device_->borrow_stream(handle), device_->new_event(false)};
    found = shared_->consumers.emplace(handle, std::move(added)).first;
  }
  return *found->second.stream;
}

// The producer follows the events of the call before. With fresh ones it would wait for the step
// that is being trained, and no longer run beside it.
void OutputPool::recycle(Stream& producer) {
  if (!cooling_.empty()) {
    for (auto& [handle, consumer] : shared_->consumers) producer.follow(*consumer.reached);
    for (Spare& spare : cooling_) free_.push_back(std::move(spare));
    cooling_.clear();
  }
  {
    const std::scoped_lock lock(shared_->mutex);
    cooling_.swap(shared_->returned);
  }
  if (cooling_.empty()) return;
  for (auto& [handle, consumer] : shared_->consumers) consumer.stream->record(*consumer.reached);
}

std::vector<Output> OutputPool::take(Stream& producer, std::size_t count) {
  recycle(producer);
  std::vector<Output> taken;
  taken.reserve(count);
  while (taken.size() < count) {
    if (free_.empty()) {
      free_.push_back(std::make_unique<DeviceArray<std::int64_t>>(*device_, values_));
    }
    Spare spare = std::move(free_.back());
    free_.pop_back();
    taken.emplace_back(spare.release(), [shared = shared_](DeviceArray<std::int64_t>* back) {
      shared->take_back(Spare(back));
    });
  }
  return taken;
}

}  // namespace tokenmill::gpu
