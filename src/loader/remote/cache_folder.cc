#include "loader/remote/cache_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <tuple>
#include <vector>

#include "base/checksum.h"
#include "base/quoting.h"
#include "base/storage.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartial = ".partial";
constexpr off_t kRoomByte = 0;  // Its lock is for counting, evicting and renaming.

off_t byte_of(const std::string& name) {
  return static_cast<off_t>(std::stoull(Checksum::of(name), nullptr, 16) >> 2) + 1;
}

// Returns false if another holds it, or for the two GETLK commands if one would be in the way.
bool lock_byte(const File& file, int command, short type, off_t byte) {
  struct flock range{};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  while (::fcntl(file.descriptor(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno != EINTR) throw system_failure(file.path(), "lock it");
  }
  return (command != F_GETLK && command != F_OFD_GETLK) || range.l_type == F_UNLCK;
}

fs::path in_made_folder(const fs::path& folder, const char* name) {
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  if (error) throw system_failure(folder, "create it", error.value());
  // The machine's other users may have no right to the bucket.
  if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw system_failure(folder, "create it");
  }
  return folder / name;
}

struct Held {
  timespec opened;
  std::uint64_t bytes;
  std::string name;
};

// Oldest first.
std::vector<Held> files_in(const fs::path& folder) {
  std::vector<Held> files;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error)) {
    std::string name = at->path().filename();
    struct stat status{};
    // Whatever else lies there is not ours to count or remove.
    if (name.find_first_not_of("0123456789abcdef") == 16 && name[16] == '.' &&
        ::lstat(at->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      files.push_back(
          {status.st_atim, static_cast<std::uint64_t>(status.st_size), std::move(name)});
    }
  }
  if (error) throw system_failure(folder, "list it", error.value());
  std::ranges::sort(files, {}, [](const Held& file) {
    return std::pair(file.opened.tv_sec, file.opened.tv_nsec);
  });
  return files;
}

void evict(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw system_failure(path, "remove it");
}

}  // namespace

Pins::Pins(const fs::path& folder) : file_(in_made_folder(folder, "pins"), O_RDWR | O_CREAT) {}

// Closing the file would not do, since a forked child may have it open too.
Pins::~Pins() {
  struct flock all{};
  all.l_type = F_UNLCK;
  ::fcntl(file_.descriptor(), F_OFD_SETLK, &all);
}

void Pins::set(std::set<std::string> names) {
  for (const std::string& name : names) {
    if (!names_.contains(name)) lock_byte(file_, F_OFD_SETLK, F_RDLCK, byte_of(name));
  }
  for (const std::string& name : names_) {
    if (!names.contains(name)) lock_byte(file_, F_OFD_SETLK, F_UNLCK, byte_of(name));
  }
  names_ = std::move(names);
}

bool Pins::is_pinned_by_another(const std::string& name) const {
  return !lock_byte(file_, F_OFD_GETLK, F_WRLCK, byte_of(name));
}

Admission::Admission(const fs::path& folder, std::string name)
    : folder_(folder),
      name_(std::move(name)),
      locks_(in_made_folder(folder, "locks"), O_RDWR | O_CREAT),
      is_granted_(lock_byte(locks_, F_SETLK, F_WRLCK, byte_of(name_))) {}

Admission::~Admission() {
  if (is_granted_) ::unlink(partial().c_str());
}

fs::path Admission::partial() const { return folder_ / (name_ + std::string(kPartial)); }

void Admission::lock_room() const {
  while (!lock_byte(locks_, F_SETLK, F_WRLCK, kRoomByte)) {
    Waiting::poll();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// A process that is counting could otherwise miss the file under both of its names.
void Admission::finish() const {
  lock_room();
  local_storage().rename(partial(), folder_ / name_);
  lock_byte(locks_, F_SETLK, F_UNLCK, kRoomByte);
}

Admission::Room Admission::reserve(std::uint64_t bytes, std::uint64_t limit,
                                   bool may_evict_pinned) {
  lock_room();
  std::uint64_t used = bytes;
  std::vector<Held> whole;
  for (Held& file : files_in(folder_)) {
    const bool is_partial = file.name.ends_with(kPartial);
    const std::string goal =
        file.name.substr(0, file.name.size() - (is_partial ? kPartial.size() : 0));
    if (goal == name_ || (is_partial && lock_byte(locks_, F_GETLK, F_WRLCK, byte_of(goal)))) {
      evict(folder_ / file.name);  // It is damaged, or its process was killed.
      continue;
    }
    used += file.bytes;
    if (!is_partial) whole.push_back(std::move(file));
  }
  // On a disk that is nearly full the cache stops growing. One file it may always try.
  std::error_code unknown;
  if (const fs::space_info disk = fs::space(folder_, unknown); !unknown) {
    limit = std::min(limit, std::max<std::uint64_t>(used - bytes + (disk.available / 2), bytes));
  }

  const Pins pins(folder_);
  Room room = Room::kFree;
  std::vector<const Held*> leaving;
  for (const bool pinned : {false, true}) {
    for (const Held& file : whole) {
      if (used <= limit || (pinned && !may_evict_pinned)) break;
      // A file that is still locked has just come, and its process is about to open it.
      if (pins.is_pinned_by_another(file.name) != pinned ||
          !lock_byte(locks_, F_GETLK, F_WRLCK, byte_of(file.name)) ||
          (pinned && std::ranges::find(leaving, &file) != leaving.end())) {
        continue;
      }
      if (pinned) room = Room::kTakenFromPinned;
      leaving.push_back(&file);
      used -= file.bytes;
    }
  }
  if (used <= limit) {
    for (const Held* const file : leaving) evict(folder_ / file->name);
    const File created(partial(), O_WRONLY | O_CREAT | O_EXCL);
    if (::ftruncate(created.descriptor(), static_cast<off_t>(bytes)) != 0) {
      throw system_failure(created.path(), "write it");
    }
  }
  lock_byte(locks_, F_SETLK, F_UNLCK, kRoomByte);
  return used <= limit ? room : Room::kNone;
}

}  // namespace tokenmill::loader
