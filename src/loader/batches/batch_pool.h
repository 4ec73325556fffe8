#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "loader/batches/narrow_rows.h"

namespace tokenmill::loader {

// As a number of values, it stands for a batch that stays narrow: one with no fields yet.
inline constexpr std::size_t kNarrowBatch = 0;

class BatchMemory {
 public:
  explicit BatchMemory(std::size_t values);

  // Starts on a cache line.
  [[nodiscard]] std::int64_t* values() const { return values_.get(); }

  std::vector<std::int32_t> cu_seqlens;
  std::unique_ptr<NarrowRows> narrow;  // Only for kNarrowBatch.

 private:
  std::unique_ptr<std::int64_t, void (*)(void*)> values_;
};

// Of a batch that was written to memory for kNarrowBatch.
inline const NarrowRows& narrow_rows(const TrainingBatch& batch) {
  return *static_cast<const BatchMemory*>(batch.memory.get())->narrow;
}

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
