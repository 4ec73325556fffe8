#pragma once

#include <filesystem>
#include <memory>

#include "formats/shards/columns.h"
#include "formats/shards/shard_reader.h"
#include "formats/sink.h"

namespace tokenmill {

std::unique_ptr<Sink> jsonl_sink(const Staging& staging, const std::filesystem::path& path,
                                 std::shared_ptr<Columns> columns);

std::unique_ptr<ShardReader> jsonl_shard_reader(const std::filesystem::path& path,
                                                TokenColumns tokens);

}  // namespace tokenmill
