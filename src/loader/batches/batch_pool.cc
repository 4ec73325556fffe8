#include "loader/batches/batch_pool.h"

#include <cstdlib>
#include <new>

#include "loader/per_process.h"

namespace tokenmill::loader {

BatchMemory::BatchMemory(std::size_t values)
    : narrow(values == kNarrowBatch ? std::make_unique<NarrowRows>() : nullptr),
      values_(static_cast<std::int64_t*>(std::aligned_alloc(64, ((values / 8) + 1) * 64)),
              std::free) {
  if (!values_) throw std::bad_alloc();
}

BatchPool::BatchPool(std::size_t values, std::size_t most_spare)
    : values_(values), most_spare_(most_spare) {
  spares_->memory.reserve(most_spare);
}

std::shared_ptr<BatchMemory> BatchPool::take() {
  std::unique_ptr<BatchMemory> memory;
  {
    const std::scoped_lock lock(spares_->mutex);
    // The one that came back last is the likeliest to be in the CPU's cache.
    if (!spares_->memory.empty()) {
      memory = std::move(spares_->memory.back());
      spares_->memory.pop_back();
    }
  }
  if (!memory) memory = std::make_unique<BatchMemory>(values_);
  return {memory.release(), [pool = std::weak_ptr(spares_), most = most_spare_,
                             depth = fork_depth()](BatchMemory* back) {
            std::unique_ptr<BatchMemory> owned(back);
            const std::shared_ptr<Spares> spares = pool.lock();
            if (!spares || depth != fork_depth()) return;
            const std::scoped_lock lock(spares->mutex);
            if (spares->memory.size() < most) spares->memory.push_back(std::move(owned));
          }};
}

}  // namespace tokenmill::loader
