#pragma once

#include <filesystem>
#include <memory>

#include "formats/shards/columns.h"
#include "formats/shards/shard_reader.h"
#include "formats/sink.h"

namespace tokenmill {

std::unique_ptr<Sink> tfrecord_sink(const Staging& staging, const std::filesystem::path& path,
                                    std::shared_ptr<Columns> columns);

std::unique_ptr<ShardReader> tfrecord_reader(const std::filesystem::path& path,
                                             TokenColumns tokens);

}  // namespace tokenmill
