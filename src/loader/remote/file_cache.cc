#include "loader/remote/file_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <ctime>
#include <thread>

#include "base/checksum.h"
#include "base/quoting.h"
#include "engine/layout.h"
#include "loader/data/cache_dir.h"
#include "loader/data/shard_cache.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

// With the version of its files' names, seals and locks.
constexpr const char* kFolderName = "shards-v1";
// A checked file's time of change is set back to a multiple of this, so a later write shows. It is
// recent, since scratch disks are purged of old files, and in seconds, which every disk keeps.
constexpr time_t kSealSeconds = 3607;
constexpr std::uint64_t kMostManifestBytes = std::uint64_t{1} << 32;

void pause() {
  Waiting::poll();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

// One thread of a process fetches at a time, as Admission needs; each download is itself many
// requests at once. Threads that need a file now go before those that fetch ahead.
class Turn {
 public:
  explicit Turn(bool is_urgent)
      : is_held_((is_urgent || line_->urgent == 0) && !line_->taken.exchange(true)) {
    if (is_held_) line_->holder = std::this_thread::get_id();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!is_held_) return;
    line_->holder = std::thread::id();
    line_->taken = false;
  }

  explicit operator bool() const { return is_held_; }

  static bool is_this_threads() {
    return of_this_process<Line>().holder == std::this_thread::get_id();
  }

  // Calls `attempt` until its result is true, and returns that.
  template <typename Attempt>
  static auto insist(const Attempt& attempt) {
    check_not_in_download();
    Line& line = of_this_process<Line>();
    ++line.urgent;
    const std::unique_ptr<Line, void (*)(Line*)> counted(&line, [](Line* left) { --left->urgent; });
    for (;; pause()) {
      if (auto result = attempt()) return result;
    }
  }

 private:
  struct Line {
    std::atomic<bool> taken = false;
    std::atomic<std::thread::id> holder;
    std::atomic<int> urgent = 0;
  };

  Line* line_ = &of_this_process<Line>();
  bool is_held_;
};

[[noreturn]] void throw_not_listed(const RemoteFile& file, const std::string& problem) {
  throw damaged(file.url, "it is damaged, or changed after the Loader was made: " + problem);
}

std::unique_ptr<RangeReader> open_cached(const fs::path& folder, const RemoteFile& file,
                                         ReadMode mode) {
  return open_copy(folder / file.name(), mode, file.checksum, close_evicted_shards);
}

}  // namespace

void check_not_in_download() {
  if (!Turn::is_this_threads()) return;
  throw UsageError(
      "a signal's handler can't make or read a Loader on S3 while the download that "
      "it interrupted waits; set a flag there, and do it after the step");
}

std::string RemoteFile::name() const {
  const std::string head = bytes == size ? "" : ' ' + std::to_string(bytes) + ' ' + url;
  return Checksum::of(checksum + ' ' + std::to_string(size) + head) +
         (bytes == size ? ".file" : ".head");
}

FileCache::FileCache(const LoaderOptions& options, std::vector<std::string> fetch_command,
                     Warnings& warnings)
    : folder_(cache_dir_or_default(options.cache_dir) / kFolderName),
      limit_(options.cache_size),
      command_(std::move(fetch_command)),
      warnings_(&warnings) {}

std::string FileCache::read(const std::string& url) {
  std::string content;
  Turn::insist([&] {
    const Turn turn(true);
    if (turn) content = read_in_turn(url, kMostManifestBytes);
    return static_cast<bool>(turn);
  });
  return content;
}

std::unique_ptr<RangeReader> FileCache::open(const RemoteFile& file, ReadMode mode) {
  if (auto there = open_if_there(file, mode)) return there;
  try {
    return Turn::insist([&] { return try_fetch(file, mode, true); });
  } catch (const SystemError& error) {
    if (!std::string_view(error.what()).starts_with(printable(folder_.native()))) throw;
    throw Error(std::string(error.what()) + "; or give another cache_dir, on a local disk");
  }
}

bool FileCache::fetch_ahead(const RemoteFile& file) {
  return try_fetch(file, {}, false) != nullptr;
}

std::unique_ptr<RangeReader> FileCache::open_if_there(const RemoteFile& file, ReadMode mode) const {
  const fs::path path = folder_ / file.name();
  // Eviction goes by the time of access, which many file systems don't keep by themselves.
  const std::array<timespec, 2> opened_now{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  if (::utimensat(AT_FDCWD, path.c_str(), opened_now.data(), 0) != 0 && errno == ENOENT)
    return nullptr;
  try {
    std::unique_ptr<RangeReader> reader = open_cached(folder_, file, mode);
    const bool is_sound =
        reader->size() == file.bytes && reader->modified_ns() % (kSealSeconds * 1'000'000'000) == 0;
    return is_sound ? std::move(reader) : nullptr;
  } catch (const SystemError&) {
    return nullptr;  // It was just evicted. Any other cause stops the fetch too.
  }
}

std::unique_ptr<RangeReader> FileCache::try_fetch(const RemoteFile& file, ReadMode mode,
                                                  bool is_urgent) {
  if (auto there = open_if_there(file, mode)) return there;
  const Turn turn(is_urgent);
  if (!turn) return nullptr;
  Admission admission(folder_, file.name());
  if (!admission.is_granted()) return nullptr;
  if (auto there = open_if_there(file, mode)) return there;
  if (file.bytes > limit_) {
    throw file_error(file.url, "it is larger than the cache; raise cache_size to " +
                                   std::to_string(file.bytes) + " or more");
  }
  const Admission::Room room = admission.reserve(file.bytes, limit_, is_urgent);
  if (room == Admission::Room::kNone) return nullptr;
  if (room == Admission::Room::kTakenFromPinned) {
    warnings_->raise(
        Warnings::kSmallCache,
        folder_.native() +
            ": the cache has no room for all the shards that this "
            "machine's loaders are reading, so some are fetched again; raise cache_size, "
            "make room on its disk, or lower window");
  }
  close_evicted_shards();
  download(file, admission.partial());
  admission.finish();
  return open_cached(folder_, file, mode);
}

void FileCache::download(const RemoteFile& file, const fs::path& to) {
  const File copy(to, O_WRONLY);
  Checksum checksum;
  const auto check_size = [&file](std::uint64_t size) {
    if (size == file.size) return;
    throw_not_listed(file, "it has " + std::to_string(size) + " bytes, but the manifest says " +
                               std::to_string(file.size));
  };
  fetcher().fetch(file.url, file.bytes, check_size, [&](std::string_view bytes) {
    checksum.add(bytes);
    while (!bytes.empty()) {
      const ssize_t count = ::write(copy.descriptor(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) throw system_failure(to, "write it");
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
  });
  if (file.bytes == file.size) {
    if (checksum.hex() != file.checksum)
      throw_not_listed(file, "its checksum is not the manifest's");
  } else if (const std::string& start = file.folder->manifest_start;
             read_in_turn(Layout{file.folder->path}.manifest(), start.size()) != start) {
    // A part has no checksum, but a new run replaces the manifest before any shard.
    throw_changed(file.folder->path);
  }
  const time_t seal = (std::time(nullptr) - 1) / kSealSeconds * kSealSeconds;
  const std::array<timespec, 2> sealed{{{0, UTIME_NOW}, {seal, 0}}};
  if (::futimens(copy.descriptor(), sealed.data()) != 0 || ::fsync(copy.descriptor()) != 0) {
    throw system_failure(to, "write it");
  }
}

std::string FileCache::read_in_turn(const std::string& url, std::uint64_t most) {
  std::string content;
  const auto check_size = [&url](std::uint64_t size) {
    if (size > kMostManifestBytes) throw damaged(url, "it is too large to be a manifest");
  };
  fetcher().fetch(url, most, check_size, [&content](std::string_view bytes) { content += bytes; });
  return content;
}

Fetcher& FileCache::fetcher() {
  if (fetcher_.get() == nullptr) fetcher_.reset(std::make_unique<Fetcher>(command_));
  return *fetcher_.get();
}

}  // namespace tokenmill::loader
