#pragma once

#include <memory>
#include <span>

#include "loader/data/open_shard.h"

// The shards that are open, for all loaders of the process together, so that they take a quarter
// of its file handles at most. Any thread may call these.

namespace tokenmill::loader {

std::size_t most_file_handles();

// It may give more than `part`.
std::shared_ptr<const OpenShard> open_shard(const ShardInfo& info,
                                            ShardPart part = ShardPart::kWhole);

// Must be called before they are destroyed.
void close_shards(std::span<const ShardInfo> infos);

// Lets go of the remote ones that the cache has evicted, which frees their room on the disk.
void close_evicted_shards();

}  // namespace tokenmill::loader
