#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

class WritableFile {
 public:
  virtual ~WritableFile() = default;

  // Not buffered: the bytes can be read back at once.
  virtual void append(std::string_view bytes) = 0;
  virtual void sync() = 0;
};

struct StorageEntry {
  std::filesystem::path path;
  bool is_folder = false;  // A link to a folder counts as one.
  std::uint64_t bytes = 0;
};

// Where an output folder is: every step on it goes through here, so that it can be an object store
// and tests can make any step fail. Failures throw Error. Any number of threads may use one.
class Storage {
 public:
  virtual ~Storage() = default;

  // Files are created on a local disk, and rename() takes them to their place, whole or not at all.
  virtual std::unique_ptr<WritableFile> create(const std::filesystem::path& path) = 0;
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;
  // With the folders above it. In an object store a folder exists only while it holds a file.
  virtual void make_folder(const std::filesystem::path& folder) = 0;
  // Makes the changes to the names in `folder` durable.
  virtual void sync_folder(const std::filesystem::path& folder) = 0;
  // A file, or a folder if it is empty. It need not exist.
  virtual void remove(const std::filesystem::path& path) = 0;

  virtual std::optional<StorageEntry> find(const std::filesystem::path& path) = 0;
  // Empty if there is no such folder.
  virtual std::vector<StorageEntry> list(const std::filesystem::path& folder) = 0;
  // Up to `most` bytes: fewer only at the file's end.
  virtual std::string read(const std::filesystem::path& path, std::uint64_t offset,
                           std::uint64_t most) = 0;

  // Holds `folder` for as long as the result lives. Throws Error if someone else does.
  virtual std::shared_ptr<void> lock(const std::filesystem::path& folder) = 0;
  // Makes slow steps that other threads are in fail at once.
  virtual void interrupt() {}

  std::string read_all(const std::filesystem::path& path) { return read(path, 0, UINT64_MAX); }
  bool has_file(const std::filesystem::path& path, std::uint64_t bytes) {
    const std::optional<StorageEntry> entry = find(path);
    return entry && !entry->is_folder && entry->bytes == bytes;
  }
};

class LocalStorage : public Storage {
 public:
  std::unique_ptr<WritableFile> create(const std::filesystem::path& path) override;
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  void make_folder(const std::filesystem::path& folder) override;
  void sync_folder(const std::filesystem::path& folder) override;
  void remove(const std::filesystem::path& path) override;
  std::optional<StorageEntry> find(const std::filesystem::path& path) override;
  std::vector<StorageEntry> list(const std::filesystem::path& folder) override;
  std::string read(const std::filesystem::path& path, std::uint64_t offset,
                   std::uint64_t most) override;
  std::shared_ptr<void> lock(const std::filesystem::path& folder) override;
};

Storage& local_storage();

}  // namespace tokenmill
