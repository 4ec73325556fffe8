#pragma once

#include <memory>
#include <span>

#include "loader/data/open_shard.h"

// The shards that are open, for all loaders of the process together, so that they take a quarter
// of its file handles at most. Any thread may call these.

namespace tokenmill::loader {

std::shared_ptr<const OpenShard> open_shard(const ShardInfo& info);

// Must be called before they are destroyed.
void close_shards(std::span<const ShardInfo> infos);

}  // namespace tokenmill::loader
