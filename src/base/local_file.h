#pragma once

#include <filesystem>
#include <memory>

#include "base/storage.h"

namespace tokenmill {

// Thousands can be under way at once without using up the process's file descriptors.
std::unique_ptr<WritableFile> create_local_file(const std::filesystem::path& path);

// The same for a file that need not survive a power cut: sync() does nothing.
std::unique_ptr<WritableFile> create_scratch_file(const std::filesystem::path& path);

}  // namespace tokenmill
