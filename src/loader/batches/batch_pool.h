#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace tokenmill::loader {

class BatchMemory {
 public:
  explicit BatchMemory(std::size_t values);

  // Starts on a cache line.
  [[nodiscard]] std::int64_t* values() const { return values_.get(); }

  std::vector<std::int32_t> cu_seqlens;

 private:
  std::unique_ptr<std::int64_t, void (*)(void*)> values_;
};

// Memory for batches, which comes back when its last holder lets go: fresh memory would cost a page
// fault for every 512 values. Any thread may take and let go, also once the pool is gone.
class BatchPool {
 public:
  BatchPool(std::size_t values, std::size_t most_spare);

  std::shared_ptr<BatchMemory> take();

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<std::unique_ptr<BatchMemory>> memory;
  };

  std::size_t values_;
  std::size_t most_spare_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace tokenmill::loader
