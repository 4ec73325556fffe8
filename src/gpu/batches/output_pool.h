#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/device/memory.h"

namespace tokenmill::gpu {

using Output = std::shared_ptr<DeviceArray<std::int64_t>>;

// Device memory for batches. A batch is let go of while the kernels that read it may still be
// queued, so its memory is reused only after all that its consumers had been given by then.
//
// One thread at a time may use the pool. Any thread may let go of a batch, also once the pool is
// gone. While the pool lives, that makes no call to the device.
class OutputPool {
 public:
  // Allocates `count` at once, before the model has taken the memory. It grows as needed.
  OutputPool(Device& device, std::uint64_t values, std::size_t count);
  OutputPool(const OutputPool&) = delete;
  OutputPool& operator=(const OutputPool&) = delete;
  // The producer's work must be done.
  ~OutputPool();

  // The producer, which is always the same, may write to them in its later work.
  std::vector<Output> take(Stream& producer, std::size_t count);

  // A stream that batches are used on, which must exist for as long as any batch does. The default
  // stream always counts as one, since programs fetch on a stream of their own and train on that.
  Stream& consumer(std::uintptr_t handle);

 private:
  using Spare = std::unique_ptr<DeviceArray<std::int64_t>>;
  struct Shared;

  void recycle(Stream& producer);

  Device* device_;
  std::uint64_t values_;
  std::shared_ptr<Shared> shared_;
  std::vector<Spare> cooling_;  // The consumers' events were recorded after their last use.
  std::vector<Spare> free_;
};

// For destructors: a device that has failed has no work left to wait for.
void finish_quietly(Stream& stream) noexcept;

}  // namespace tokenmill::gpu
