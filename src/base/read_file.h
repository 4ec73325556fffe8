#pragma once

#include <filesystem>
#include <string>

namespace tokenmill {

// A whole file. Throws Error, naming it, when it can't be read.
std::string read_file(const std::filesystem::path& path);

}  // namespace tokenmill
