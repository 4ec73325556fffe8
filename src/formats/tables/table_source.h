#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "formats/host.h"
#include "formats/input_format.h"

namespace tokenmill {

extern const InputFormat kParquetFormat;
extern const InputFormat kArrowFormat;  // IPC files, which Feather's are, and IPC streams.

// Throws Error unless the table has a text column, and types that will do for the other fields.
void check_columns(const std::filesystem::path& path, TableReader& reader,
                   const ReadOptions& options);

// A row is a "line".
std::unique_ptr<Source> table_source(const std::filesystem::path& path,
                                     std::unique_ptr<TableReader> reader, std::uint64_t begin,
                                     std::uint64_t end, const ReadOptions& options);

}  // namespace tokenmill
