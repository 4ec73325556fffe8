#include "base/storage.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "base/file.h"
#include "base/local_file.h"
#include "base/quoting.h"

namespace tokenmill {

namespace fs = std::filesystem;

std::unique_ptr<WritableFile> LocalStorage::create(const fs::path& path) {
  return create_local_file(path);
}

void LocalStorage::rename(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw system_failure(to, "create it");
}

void LocalStorage::make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw system_failure(folder, "create the output folder", error.value());
}

void LocalStorage::sync_folder(const fs::path& folder) {
  const File file(folder);
  // EINVAL is from a file system that doesn't sync folders.
  if (::fsync(file.descriptor()) != 0 && errno != EINVAL) throw system_failure(folder, "sync it");
}

void LocalStorage::remove(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    ::rmdir(path.c_str());  // Which leaves a link, a mount and a folder with files as they are.
  } else if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
    throw system_failure(path, "remove it");
  }
}

std::optional<StorageEntry> LocalStorage::find(const fs::path& path) {
  struct stat status{};
  // A link to nothing still takes up its name.
  if (::stat(path.c_str(), &status) != 0 && ::lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw system_failure(path, "use it");
  }
  return StorageEntry{path, S_ISDIR(status.st_mode), static_cast<std::uint64_t>(status.st_size)};
}

std::vector<StorageEntry> LocalStorage::list(const fs::path& folder) {
  std::vector<StorageEntry> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const auto& name : fs::directory_iterator(folder)) {
    if (auto entry = find(name.path())) entries.push_back(std::move(*entry));
  }
  return entries;
}

std::string LocalStorage::read(const fs::path& path, std::uint64_t offset, std::uint64_t most) {
  const File file(path);
  const std::uint64_t size = file.size();
  std::string bytes(std::min(most, size - std::min(offset, size)), '\0');
  file.read_at(offset, bytes);
  return bytes;
}

std::shared_ptr<void> LocalStorage::lock(const fs::path& folder) {
  auto file = std::make_shared<File>(folder);
  // Any other failure is from a file system that has no locks.
  if (::flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw file_error(folder, "another run is writing here; wait for it, or choose another folder");
  }
  return file;
}

Storage& local_storage() {
  static LocalStorage storage;
  return storage;
}

}  // namespace tokenmill
