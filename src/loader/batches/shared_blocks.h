#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "loader/batches/batch_builder.h"
#include "loader/share/shared_work.h"

namespace tokenmill::loader {

// All that decides a corpus's rows, but for their order.
std::string share_key(const Corpus& corpus);

// Cuts batches from blocks of samples that jobs read once between them. Any number of threads may
// use one.
class SharedBlocks {
 public:
  // For batches that start every `period` samples from `first_sample` on. `run` and `work` must
  // outlive this.
  SharedBlocks(const Run& run, SharedWork& work, std::uint64_t first_sample, std::uint64_t period);

  // Nothing if a block can't be read, or would evict remote shards that are still needed. The cause
  // may lie in another step's samples, so the batch has to be read by itself.
  std::optional<TrainingBatch> build(std::uint64_t first_sample,
                                     std::shared_ptr<BatchMemory> memory);

 private:
  struct Block {
    std::uint64_t number = 0;
    std::shared_ptr<const void> owner{};  // Null if it can't be read.
    std::string_view tape{};
  };

  [[nodiscard]] std::uint64_t sample_at(std::uint64_t place) const;
  std::vector<Block> blocks_of(std::uint64_t first_place);
  Block block(std::uint64_t number);
  std::string_view read(Block& block);

  const Run* run_;
  SharedWork* work_;
  std::string order_;
  // This job takes `length_` samples of every `period_`, from `phase_` on, and a block has no
  // other. A place counts those alone.
  std::uint64_t period_;
  std::uint64_t length_;
  std::uint64_t phase_;
  std::uint64_t block_samples_;
  std::timed_mutex mutex_;
  BatchBuilder builder_;
  std::map<std::uint64_t, Block> held_;
};

}  // namespace tokenmill::loader
