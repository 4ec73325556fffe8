#include "engine/layout.h"

#include <fnmatch.h>

#include <optional>
#include <system_error>

#include "engine/shard_format.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_shard_file(const fs::path& path) {
  constexpr const char* kStem = "[0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]";
  return ::fnmatch(kStem, path.stem().c_str(), 0) == 0 && is_shard_extension(path.extension());
}

}  // namespace

std::vector<fs::path> shard_folders(const Layout& layout, Storage& storage) {
  std::vector<fs::path> folders;
  for (const std::string_view split : {kTrain, kVal}) {
    const std::optional<StorageEntry> folder = storage.find(layout.root / split);
    if (!folder || !folder->is_folder) continue;
    for (const StorageEntry& entry : storage.list(folder->path)) {
      // A link there is the user's, and what it leads to may be another run's.
      std::error_code remote;
      if (entry.is_folder && !fs::is_symlink(entry.path, remote)) folders.push_back(entry.path);
    }
    folders.push_back(folder->path);
  }
  return folders;
}

std::vector<fs::path> shard_files(const Layout& layout, Storage& storage) {
  std::vector<fs::path> files;
  for (const fs::path& folder : shard_folders(layout, storage)) {
    for (const StorageEntry& entry : storage.list(folder)) {
      if (is_shard_file(entry.path)) files.push_back(entry.path);
    }
  }
  return files;
}

}  // namespace tokenmill
