#include "loader/order/source_order.h"

#include <algorithm>

#include "loader/order/permutation.h"

namespace tokenmill::loader {

SourceOrder::SourceOrder(const LoaderOptions& options, std::size_t source, std::uint64_t lap,
                         std::span<const std::uint64_t> first_rows, std::uint64_t epoch_samples)
    : shuffle_(options.shuffle),
      window_(shuffle_ == Shuffle::kBlock ? options.window : 1),
      first_rows_(first_rows),
      passes_{.rows = first_rows.back(),
              .epoch_samples = epoch_samples,
              .cuts = shuffle_ == Shuffle::kNone ? 1 : options.seq_len,
              .subset_key = hash(hash(hash(0, options.seed), source), 0),
              .lap_key = hash(hash(hash(hash(0, options.seed), source), 1), lap),
              .permutes = shuffle_ == Shuffle::kGlobal} {}

Pick SourceOrder::pick(std::uint64_t number) {
  InPass at = passes_.in_pass(number);
  if (shuffle_ == Shuffle::kBlock) at.index = shuffle_blocks(at.key, at.size, at.index);
  return passes_.pick(at);
}

Stretch SourceOrder::stretch_at(std::uint64_t number) {
  const auto [key, size, index] = passes_.in_pass(number);
  Window window{0, 0, first_rows_.size() - 1};
  order_blocks(key, size);
  if (shuffle_ != Shuffle::kGlobal) window = window_of(index);
  Stretch stretch{.begin = number - index + block_starts_[window.first_block],
                  .end = number - index + block_starts_[window.end_block],
                  .shards = {}};
  for (std::uint64_t block = window.first_block; block < window.end_block; ++block) {
    stretch.shards.push_back(shard_of_block(key, block));
  }
  return stretch;
}

void SourceOrder::order_blocks(std::uint64_t key, std::uint64_t size) {
  if (blocks_key_ == key) return;
  block_firsts_.clear();
  block_starts_.assign(1, 0);
  for (std::uint64_t block = 0; block + 1 < first_rows_.size(); ++block) {
    const std::uint64_t shard = shard_of_block(key, block);
    const std::uint64_t first = scaled(first_rows_[shard], size, first_rows_.back());
    const std::uint64_t end = scaled(first_rows_[shard + 1], size, first_rows_.back());
    block_firsts_.push_back(first);
    block_starts_.push_back(block_starts_.back() + (end - first));
  }
  blocks_key_ = key;
}

std::uint64_t SourceOrder::shard_of_block(std::uint64_t key, std::uint64_t block) const {
  return shuffle_ == Shuffle::kNone ? block : permute(hash(key, 2), first_rows_.size() - 1, block);
}

std::uint64_t SourceOrder::block_of(std::uint64_t index) const {
  return std::ranges::upper_bound(block_starts_, index) - block_starts_.begin() - 1;
}

// Windows are of nearly equal size, so that the last is not left with a single shard.
SourceOrder::Window SourceOrder::window_of(std::uint64_t index) const {
  const std::uint64_t shards = first_rows_.size() - 1;
  const std::uint64_t windows = divide_up(shards, window_);
  const std::uint64_t window = divide_up((block_of(index) + 1) * windows, shards) - 1;
  return {window, window * shards / windows, (window + 1) * shards / windows};
}

std::uint64_t SourceOrder::shuffle_blocks(std::uint64_t key, std::uint64_t size,
                                          std::uint64_t index) {
  order_blocks(key, size);
  const Window window = window_of(index);
  const std::uint64_t begin = block_starts_[window.first_block];
  const std::uint64_t end = block_starts_[window.end_block];
  index = begin + permute(hash(key, 3 + window.number), end - begin, index - begin);
  const std::uint64_t block = block_of(index);
  return block_firsts_[block] + (index - block_starts_[block]);
}

}  // namespace tokenmill::loader
