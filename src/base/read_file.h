#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace tokenmill {

// A whole file. Throws Error, naming it, when it can't be read.
std::string read_file(const std::filesystem::path& path);
// The same, into what room_for(its size) returns.
void read_file(const std::filesystem::path& path,
               const std::function<char*(std::size_t)>& room_for);

}  // namespace tokenmill
