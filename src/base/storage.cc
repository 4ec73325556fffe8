#include "base/storage.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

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
    start_write_back();
  }

  void sync() override {
    if (::fsync(file_.descriptor()) != 0) throw system_failure(file_.path(), "write it");
  }

 private:
  // Lets the disk work while we do, so that sync() has little left to wait for. Only whole steps
  // go, since a page that is being written out can block the next append. sync() reports errors.
  void start_write_back() {
#ifdef __linux__
    constexpr off_t kStep = off_t{2} << 20;
    const off_t end = written_ - (written_ % kStep);
    if (end == sent_) return;
    ::sync_file_range(file_.descriptor(), sent_, end - sent_, SYNC_FILE_RANGE_WRITE);
    // Pages that have reached the disk are reused for the next writes. Fresh ones are dear on a
    // virtual machine, and terabytes of output would push everything else out of the cache.
    const off_t recent = std::max<off_t>(0, sent_ - (32 * kStep));
    if (sent_ > 0) ::posix_fadvise(file_.descriptor(), recent, sent_ - recent, POSIX_FADV_DONTNEED);
    sent_ = end;
#endif
  }

  File file_;
  off_t written_ = 0;
  off_t sent_ = 0;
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
