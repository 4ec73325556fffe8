#include "engine/dedup/workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/quoting.h"

namespace tokenmill {

std::unique_ptr<File> Workspace::new_file() {
  if (!folder_) folder_.emplace(job_->options.tmp_dir);
  auto file = std::make_unique<File>(folder_->path() / "spill", O_RDWR | O_CREAT | O_EXCL);
  if (::unlink(file->path().c_str()) != 0) throw system_failure(file->path(), "remove it");
  return file;
}

void Workspace::append(const File& file, std::string_view bytes) {
  meters_->spilled_bytes += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      throw system_failure(file.path().parent_path().parent_path(),
                           "spill there (--tmp-dir names another folder)");
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace tokenmill
