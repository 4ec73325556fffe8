#pragma once

#include <filesystem>
#include <memory>

#include "base/file.h"

namespace tokenmill {

// A new private folder, removed with its owner. Making one also removes those that this user's
// killed runs left in the same place.
class ScratchFolder {
 public:
  // An empty `parent` is the system's temporary folder.
  explicit ScratchFolder(std::filesystem::path parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return lock_->path(); }

 private:
  std::unique_ptr<File> lock_;
};

}  // namespace tokenmill
