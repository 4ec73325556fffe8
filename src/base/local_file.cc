#include "base/local_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>

#include "base/file.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

// A run has files under way for each domain. Those past this many are opened for each write.
constexpr int kMostHeld = 256;

std::shared_ptr<File> hold_if_few(std::unique_ptr<File> file) {
  static std::atomic<int> held = 0;
  if (++held > kMostHeld) {
    --held;
    return nullptr;
  }
  return {file.release(), [](File* done) {
            std::default_delete<File>()(done);
            --held;
          }};
}

class LocalFile final : public WritableFile {
 public:
  LocalFile(const std::filesystem::path& path, bool durable)
      : path_(path),
        durable_(durable),
        held_(hold_if_few(std::make_unique<File>(path, O_WRONLY | O_CREAT | O_TRUNC))) {}

  void append(std::string_view bytes) override {
    const std::shared_ptr<File> file = open();
    while (!bytes.empty()) {
      const ssize_t count = ::write(file->descriptor(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw system_failure(path_, "write it");
      bytes.remove_prefix(static_cast<std::size_t>(count));
      written_ += count;
    }
    if (durable_ && held_ && written_ - sent_ >= kSyncStep && !syncing()) sync_in_background();
  }

  void sync() override {
    finish_background_sync();
    if (durable_ && ::fsync(open()->descriptor()) != 0) throw system_failure(path_, "write it");
  }

 private:
  static constexpr off_t kSyncStep = off_t{2} << 20;

  [[nodiscard]] std::shared_ptr<File> open() const {
    return held_ ? held_ : std::make_shared<File>(path_, O_WRONLY | O_APPEND);
  }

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
      if (::fdatasync(held_->descriptor()) != 0) throw system_failure(path_, "write it");
      // Frees those pages for the next writes. Fresh ones are dear on a virtual machine, and
      // terabytes of output would push everything else out of the cache.
      ::posix_fadvise(held_->descriptor(), 0, end, POSIX_FADV_DONTNEED);
    });
  }

  std::filesystem::path path_;
  bool durable_;
  std::shared_ptr<File> held_;
  off_t written_ = 0;
  off_t sent_ = 0;
  std::future<void> background_;  // Last, so that destruction waits for it before closing the file.
};

}  // namespace

std::unique_ptr<WritableFile> create_local_file(const std::filesystem::path& path) {
  return std::make_unique<LocalFile>(path, true);
}

std::unique_ptr<WritableFile> create_scratch_file(const std::filesystem::path& path) {
  return std::make_unique<LocalFile>(path, false);
}

}  // namespace tokenmill
