#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tokenmill {

// Enough to notice that a file is no longer the same, without reading all of it.
struct FileStamp {
  std::uint64_t bytes = 0;
  std::uint64_t modified_ns = 0;
  std::string sample;  // The checksum of some blocks, the first and the last among them.

  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const std::filesystem::path& path);

// Goes by size and time alone.
bool changed_since(const std::filesystem::path& path, const FileStamp& stamp);

}  // namespace tokenmill
