#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "loader/order/passes.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// A source's samples `begin` to end - 1, whose rows belong to these shards.
struct Stretch {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::vector<std::size_t> shards;
};

// The order in which a source gives its rows, epoch after epoch. It remembers one epoch's order of
// shards, so each thread needs its own.
class SourceOrder {
 public:
  // `first_rows` has each shard's first row and then the number of rows, and must outlive this.
  SourceOrder(const LoaderOptions& options, std::size_t source, std::uint64_t lap,
              std::span<const std::uint64_t> first_rows, std::uint64_t epoch_samples);

  Pick pick(std::uint64_t number);
  // The one that holds this sample: a pass if the shuffle is global, a window, or else a shard.
  Stretch stretch_at(std::uint64_t number);
  // All of the order, unless blocks are shuffled.
  [[nodiscard]] const Passes& passes() const { return passes_; }

 private:
  struct Window {
    std::uint64_t number;
    std::uint64_t first_block;
    std::uint64_t end_block;
  };

  void order_blocks(std::uint64_t key, std::uint64_t size);
  [[nodiscard]] std::uint64_t shard_of_block(std::uint64_t key, std::uint64_t block) const;
  [[nodiscard]] std::uint64_t block_of(std::uint64_t index) const;
  [[nodiscard]] Window window_of(std::uint64_t index) const;
  std::uint64_t shuffle_blocks(std::uint64_t key, std::uint64_t size, std::uint64_t index);

  Shuffle shuffle_;
  std::uint64_t window_;
  std::span<const std::uint64_t> first_rows_;
  Passes passes_;

  std::optional<std::uint64_t> blocks_key_;
  std::vector<std::uint64_t> block_firsts_;  // For the shards in their shuffled order.
  std::vector<std::uint64_t> block_starts_;  // Where each lies in the pass, and then its size.
};

}  // namespace tokenmill::loader
