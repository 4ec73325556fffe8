#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill::loader {

struct Pick {
  std::uint64_t row = 0;
  std::uint64_t cut = 0;  // How many tokens later than usual concatenated rows are cut.
};

// The order in which a source gives its rows, epoch after epoch. It remembers one epoch's order of
// shards, so each thread needs its own.
class SourceOrder {
 public:
  // `first_rows` has each shard's first row and then the number of rows, and must outlive this.
  SourceOrder(const LoaderOptions& options, std::size_t source, std::uint64_t lap,
              std::span<const std::uint64_t> first_rows, std::uint64_t epoch_samples);

  Pick pick(std::uint64_t number);

 private:
  std::uint64_t shuffle_blocks(std::uint64_t key, std::uint64_t size, std::uint64_t index);

  Shuffle shuffle_;
  std::uint64_t window_;
  std::uint64_t seq_len_;
  std::span<const std::uint64_t> first_rows_;
  std::uint64_t epoch_samples_;
  std::uint64_t subset_key_;
  std::uint64_t lap_key_;

  std::optional<std::uint64_t> blocks_key_;
  std::vector<std::uint64_t> block_firsts_;  // For the shards in their shuffled order.
  std::vector<std::uint64_t> block_starts_;  // Where each lies in the pass, and then its size.
};

}  // namespace tokenmill::loader
