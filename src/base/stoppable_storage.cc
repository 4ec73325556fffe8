#include "base/stoppable_storage.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "base/quoting.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr auto kPollEvery = std::chrono::milliseconds(100);

// Not an Error, which could be taken for damage. The caller sees what `poll` threw instead.
struct Stopped : std::exception {};

class StoppableStorage final : public Storage {
 public:
  StoppableStorage(Storage& inner, std::function<void()> poll)
      : inner_(&inner), poll_(std::move(poll)) {}
  explicit StoppableStorage(std::unique_ptr<Storage> inner)
      : owned_(std::move(inner)), inner_(owned_.get()) {}

  std::unique_ptr<WritableFile> create(const fs::path& path) override {
    stop_if_asked();
    return std::make_unique<StoppableFile>(*this, inner_->create(path));
  }
  void rename(const fs::path& from, const fs::path& to) override {
    stop_if_asked();
    inner_->rename(from, to);
  }
  std::string read(const fs::path& path, std::uint64_t offset, std::uint64_t most) override {
    stop_if_asked();
    return inner_->read(path, offset, most);
  }
  void remove(const fs::path& path) override {
    poll();
    inner_->remove(path);
  }
  void interrupt() override {
    stopped_ = true;
    inner_->interrupt();
  }

  void make_folder(const fs::path& folder) override { inner_->make_folder(folder); }
  void sync_folder(const fs::path& folder) override { inner_->sync_folder(folder); }
  std::optional<StorageEntry> find(const fs::path& path) override { return inner_->find(path); }
  std::vector<StorageEntry> list(const fs::path& folder) override { return inner_->list(folder); }
  std::shared_ptr<void> lock(const fs::path& folder) override { return inner_->lock(folder); }

 private:
  class StoppableFile final : public WritableFile {
   public:
    StoppableFile(StoppableStorage& storage, std::unique_ptr<WritableFile> file)
        : storage_(&storage), file_(std::move(file)) {}

    void append(std::string_view bytes) override {
      storage_->stop_if_asked();
      file_->append(bytes);
    }
    void sync() override {
      storage_->stop_if_asked();
      file_->sync();
    }

   private:
    StoppableStorage* storage_;
    std::unique_ptr<WritableFile> file_;
  };

  void poll() {
    if (!poll_ || stopped_ || std::this_thread::get_id() != maker_) return;
    if (std::uncaught_exceptions() > 0 || Clock::now() - polled_ < kPollEvery) return;
    try {
      poll_();
    } catch (const Error& error) {
      interrupt();
      throw SystemError(error);  // Or it could be taken for damage to the file being read.
    } catch (...) {
      interrupt();
      throw;
    }
    polled_ = Clock::now();
  }

  void stop_if_asked() {
    poll();
    if (stopped_) throw Stopped();
  }

  std::unique_ptr<Storage> owned_;
  Storage* inner_;
  std::function<void()> poll_;
  std::thread::id maker_ = std::this_thread::get_id();
  Clock::time_point polled_ = Clock::now();
  std::atomic<bool> stopped_ = false;
};

}  // namespace

std::unique_ptr<Storage> stoppable(Storage& inner, std::function<void()> poll) {
  return std::make_unique<StoppableStorage>(inner, std::move(poll));
}

std::unique_ptr<Storage> stoppable(std::unique_ptr<Storage> inner) {
  return std::make_unique<StoppableStorage>(std::move(inner));
}

}  // namespace tokenmill
