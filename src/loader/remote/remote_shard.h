#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "loader/data/packed_source.h"
#include "loader/remote/file_cache.h"

// The files of a shard whose folder is remote.

namespace tokenmill::loader {

// As much of it as `part` needs. The shard must have such a file.
RemoteFile remote_file(const ShardInfo& shard, std::string_view extension,
                       ShardPart part = ShardPart::kWhole);

// Those that its rows are read from.
std::vector<RemoteFile> remote_files(const ShardInfo& shard, ShardPart part);

// Where the documents that ShardPart::kHead holds end, from that part of its index.
std::vector<std::uint64_t> head_ends(const ShardInfo& shard, const RangeReader& index);

// Throws UsageError if a shard is larger than the cache. Returns whether the cache holds all of the
// remote sources.
bool check_cache_size(const std::vector<Source>& sources, const LoaderOptions& options);

// For a cache that doesn't hold them all: warns if a shard would be fetched again within an epoch.
void warn_of_small_cache(std::span<const PackedSource> sources,
                         std::span<const std::uint64_t> epoch_samples, const LoaderOptions& options,
                         Warnings& warnings);

}  // namespace tokenmill::loader
