#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace tokenmill {

class WritableFile {
 public:
  virtual ~WritableFile() = default;

  // Not buffered: the bytes can be read back at once.
  virtual void append(std::string_view bytes) = 0;
  virtual void sync() = 0;
};

// Every byte of output goes through here, so that tests can make any step fail. Failures throw
// Error. Any number of threads may use one Storage.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::unique_ptr<WritableFile> create(const std::filesystem::path& path) = 0;
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;
  // Makes the renames into `folder` durable.
  virtual void sync_folder(const std::filesystem::path& folder) = 0;
};

Storage& local_storage();

}  // namespace tokenmill
