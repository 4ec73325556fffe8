#include "loader/share/shared_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/quoting.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kClaims = "claims";
// A smaller entry counts as this, which bounds their number too.
constexpr std::uint64_t kLeastBytes = 32 << 10;
// A job lists the folder only each time that it has added this part of the limit.
constexpr std::uint64_t kSlices = 16;

std::string own_prefix() { return "tokenmill-" + std::to_string(::geteuid()) + '-'; }

std::string megabytes(std::uint64_t bytes) { return std::to_string(bytes >> 20) + " MB"; }

// Others add and remove files meanwhile, so a failure only shortens the list.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error)) {
    files.push_back(at->path());
  }
  return files;
}

// Null if it is gone. Anyone may make a folder of any name in /dev/shm, or a link.
std::unique_ptr<File> open_own(const fs::path& path) {
  const auto check = [&path](const struct stat& status) {
    if (S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() && (status.st_mode & 077) == 0) {
      return;
    }
    throw file_error(path, "it is not a folder of this user's alone; remove it");
  };
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return nullptr;
  check(status);
  std::unique_ptr<File> folder;
  try {
    folder = std::make_unique<File>(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  } catch (const SystemError&) {
    return nullptr;
  }
  if (::fstat(folder->descriptor(), &status) != 0) return nullptr;
  check(status);
  return folder;
}

// Fails too if the folder was removed since it was opened. While locked, it stays.
bool try_lock(const File& folder, int kind) {
  struct stat held{};
  struct stat named{};
  return ::flock(folder.descriptor(), kind | LOCK_NB) == 0 &&
         ::fstat(folder.descriptor(), &held) == 0 && ::lstat(folder.path().c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

void remove_if_unused(const File& folder) {
  std::error_code ignored;
  if (try_lock(folder, LOCK_EX)) fs::remove_all(folder.path(), ignored);
  ::flock(folder.descriptor(), LOCK_UN);
}

std::vector<fs::path> own_folders(const fs::path& root) {
  std::vector<fs::path> paths = files_in(root);
  std::erase_if(paths, [prefix = own_prefix()](const fs::path& path) {
    const std::string name = path.filename();
    return !name.starts_with(prefix) || name.size() != prefix.size() + 32;
  });
  return paths;
}

void remove_abandoned(const fs::path& root) {
  for (const fs::path& path : own_folders(root)) {
    try {
      if (const auto folder = open_own(path)) remove_if_unused(*folder);
    } catch (const Error&) {
      continue;  // Not ours.
    }
  }
}

// Unlike a store to a mapping, a write to a full file system fails with no SIGBUS.
void write_new(const fs::path& path, std::span<const std::string_view> parts) {
  const File file(path, O_WRONLY | O_CREAT | O_EXCL);
  ::fchmod(file.descriptor(), S_IRUSR);
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t count = ::write(file.descriptor(), rest.data(), rest.size());
      if (count < 0 && errno != EINTR) throw system_failure(path, "write it");
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }
}

}  // namespace

Claim::Claim(const fs::path& file, std::uint64_t number) : file_(file, O_RDWR), number_(number) {}

// Closing would not do, if a child was forked meanwhile.
Claim::~Claim() { std::ignore = lock(F_UNLCK); }

bool Claim::take() const {
  if (lock(F_WRLCK)) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw system_failure(file_.path(), "lock it");
}

bool Claim::lock(short type) const {
  struct flock byte{};
  byte.l_type = type;
  byte.l_whence = SEEK_SET;
  byte.l_start = static_cast<off_t>(number_ >> 2);
  byte.l_len = 1;
  return ::fcntl(file_.descriptor(), F_OFD_SETLK, &byte) == 0;
}

SharedFolder::SharedFolder(std::string_view key, ShareLimits limits)
    : limits_(std::move(limits)), path_(limits_.root / (own_prefix() + name_for(key))) {
  remove_abandoned(limits_.root);
  check_room(limits_.spare_bytes);
  std::error_code unknown;
  limits_.most_bytes = std::min(limits_.most_bytes, fs::space(limits_.root, unknown).capacity / 8);
  join();
  ::fchmod(File(path_ / kClaims, O_RDWR | O_CREAT).descriptor(), S_IRUSR | S_IWUSR);
  evict_down_to(allowance_ = allowance());
}

// Of jobs that leave at once, the last to unlock finds the folder unused.
SharedFolder::~SharedFolder() {
  ::flock(folder_->descriptor(), LOCK_UN);
  remove_if_unused(*folder_);
}

void SharedFolder::join() {
  for (const auto end = Clock::now() + 2s; Clock::now() < end; std::this_thread::sleep_for(2ms)) {
    if (::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      throw system_failure(path_, "make it");
    }
    folder_ = open_own(path_);
    if (folder_ && try_lock(*folder_, LOCK_SH)) return;
    folder_.reset();
  }
  throw file_error(path_, "it can't be opened and locked; end any job that is stopped");
}

std::shared_ptr<const MappedFile> SharedFolder::find(const std::string& name) const {
  const auto is_there = [&] {
    return ::faccessat(folder_->descriptor(), name.c_str(), F_OK, 0) == 0;
  };
  try {
    return is_there() ? std::make_shared<MappedFile>(path_ / name) : nullptr;
  } catch (const SystemError&) {
    return nullptr;  // It was evicted just now.
  }
}

std::unique_ptr<Claim> SharedFolder::claim_for(const std::string& name) const {
  return std::make_unique<Claim>(path_ / kClaims, XXH3_64bits(name.data(), name.size()));
}

void SharedFolder::publish(const std::string& name, std::span<const std::string_view> parts) {
  std::uint64_t bytes = 0;
  for (const std::string_view part : parts) bytes += part.size();
  if (bytes > limits_.most_bytes / 2) {
    throw file_error(limits_.root, "a piece of " + megabytes(bytes) + " is over half of the " +
                                       megabytes(limits_.most_bytes) +
                                       " that jobs may share there; enlarge it, or lower "
                                       "buffer_tokens or the size of a sample");
  }
  const std::uint64_t counted = std::max(bytes, kLeastBytes);
  if (uncounted_.fetch_add(counted) + counted > allowance_ / kSlices) {
    uncounted_ = 0;
    const std::uint64_t allowed = allowance_ = allowance();
    evict_down_to(allowed - std::min(counted, allowed));
  }
  // A killed job's draft is evicted like any entry. So may a stopped job's be, before its renaming.
  const fs::path draft = path_ / (name + '.' + std::to_string(::gettid()) + '.' +
                                  std::to_string(Clock::now().time_since_epoch().count()));
  try {
    check_room(bytes);
    write_new(draft, parts);
  } catch (const Error&) {
    evict_down_to(0);  // Memory is short, and other programs can't do without it.
    throw;
  }
  if (::rename(draft.c_str(), (path_ / name).c_str()) != 0 && errno != ENOENT) {
    throw system_failure(draft, "rename it");
  }
}

// Each rank and each seed has a folder, and DataLoader workers and NCCL need the root too.
std::uint64_t SharedFolder::allowance() const {
  std::error_code unknown;
  const std::uint64_t for_all = fs::space(limits_.root, unknown).capacity / 2;
  const std::size_t folders = std::max<std::size_t>(own_folders(limits_.root).size(), 1);
  return std::min(limits_.most_bytes, for_all / folders);
}

void SharedFolder::check_room(std::uint64_t bytes) const {
  std::error_code error;
  const std::uint64_t room = fs::space(limits_.root, error).available;
  if (error) throw system_failure(limits_.root, "use it", error.value());
  if (room >= limits_.spare_bytes + bytes) return;
  throw file_error(limits_.root, "it has only " + megabytes(room) +
                                     " free; enlarge it, as with docker run --shm-size=4g");
}

void SharedFolder::evict_down_to(std::uint64_t bytes) const {
  std::vector<std::tuple<std::int64_t, std::uint64_t, std::string>> entries;
  std::uint64_t total = 0;
  for (const fs::path& path : files_in(path_)) {
    std::string name = path.filename();
    struct stat status{};
    if (name == kClaims || ::fstatat(folder_->descriptor(), name.c_str(), &status, 0) != 0)
      continue;
    const std::uint64_t size = std::max<std::uint64_t>(status.st_size, kLeastBytes);
    total += size;
    entries.emplace_back((status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec, size,
                         std::move(name));
  }
  std::ranges::sort(entries);
  for (const auto& [time, size, name] : entries) {
    if (total <= bytes) return;
    ::unlinkat(folder_->descriptor(), name.c_str(), 0);
    total -= size;
  }
}

std::string SharedFolder::name_for(std::string_view identity) {
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  char digits[33];
  std::snprintf(digits, sizeof(digits), "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return digits;
}

}  // namespace tokenmill::loader
