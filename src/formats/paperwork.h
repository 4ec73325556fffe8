#pragma once

#include <filesystem>
#include <functional>

namespace tokenmill {

using Exists = std::function<bool(const std::filesystem::path&)>;

// Whether a file that was found in a folder is about the data, and not part of it: a README, a
// checksum, a prepared folder's manifest. It goes by the name, and by the files beside it.
bool is_paperwork(const std::filesystem::path& file, const Exists& exists);

}  // namespace tokenmill
