#include "base/storage.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <future>

#include "base/file.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

class LocalFile final : public WritableFile {
 public:
  explicit LocalFile(const std::filesystem::path& path)
      : file_(path, O_WRONLY | O_CREAT | O_TRUNC) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(file_.descriptor(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw system_failure(file_.path(), "write it");
      bytes.remove_prefix(static_cast<std::size_t>(count));
      written_ += count;
    }
    if (written_ - sent_ >= kSyncStep && !syncing()) sync_in_background();
  }

  void sync() override {
    finish_background_sync();
    if (::fsync(file_.descriptor()) != 0) throw system_failure(file_.path(), "write it");
  }

 private:
  static constexpr off_t kSyncStep = off_t{2} << 20;

  [[nodiscard]] bool syncing() const {
    return background_.valid() &&
           background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  // The system reports a failed write to one sync only, so none of their errors may be dropped.
  void finish_background_sync() {
    if (background_.valid()) background_.get();
  }

  // Lets the disk work while we do, so that sync() has little left to wait for. Merely starting
  // write-back is not enough: a virtual disk keeps it all in a cache of its own until a sync.
  void sync_in_background() {
    finish_background_sync();
    sent_ = written_ - (written_ % kSyncStep);
    background_ = std::async(std::launch::async, [this, end = sent_] {
      if (::fdatasync(file_.descriptor()) != 0) throw system_failure(file_.path(), "write it");
      // Frees those pages for the next writes. Fresh ones are dear on a virtual machine, and
      // terabytes of output would push everything else out of the cache.
      ::posix_fadvise(file_.descriptor(), 0, end, POSIX_FADV_DONTNEED);
    });
  }

  File file_;
  off_t written_ = 0;
  off_t sent_ = 0;
  std::future<void> background_;  // Last, so that destruction waits for it before closing the file.
};

class LocalStorage final : public Storage {
 public:
  std::unique_ptr<WritableFile> create(const std::filesystem::path& path) override {
    return std::make_unique<LocalFile>(path);
  }

  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) throw system_failure(to, "create it");
  }

  void sync_folder(const std::filesystem::path& folder) override {
    const File file(folder);
    // EINVAL is from a file system that doesn't sync folders.
    if (::fsync(file.descriptor()) != 0 && errno != EINVAL) throw system_failure(folder, "sync it");
  }
};

}  // namespace

Storage& local_storage() {
  static LocalStorage storage;
  return storage;
}

}  // namespace tokenmill
