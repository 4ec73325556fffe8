#pragma once

#include <filesystem>
#include <memory>

#include "base/storage.h"

namespace tokenmill {

// Whether the path is a URL, such as s3://bucket/out.
bool is_remote(const std::filesystem::path& folder);

// Throws UsageError unless the program has registered an opener, as the Python module does.
std::unique_ptr<Storage> open_remote_storage(const std::filesystem::path& url);

using StorageOpener = std::unique_ptr<Storage> (*)(const std::filesystem::path& url);
void register_remote_storage(StorageOpener opener);

}  // namespace tokenmill
