#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/shards/columns.h"
#include "formats/shards/shard_reader.h"
#include "formats/sink.h"

// Parquet and Arrow shards. `format` is either's name.

namespace tokenmill {

std::unique_ptr<Sink> table_sink(std::string_view format, const Staging& staging,
                                 const std::filesystem::path& path,
                                 std::shared_ptr<Columns> columns);

std::unique_ptr<ShardReader> table_reader(std::string_view format,
                                          const std::filesystem::path& path, TokenColumns tokens);

}  // namespace tokenmill
