#include "base/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>
#include <system_error>

#include "base/quoting.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// With the machine's name in it, since a lock on a shared disk may not be seen from another.
std::string name_prefix() {
  std::array<char, 65> host{};
  ::gethostname(host.data(), host.size() - 1);
  return std::string(".tokenmill-scratch+") + host.data() + '+';
}

// Null if the folder is gone, in use, or someone else's.
std::unique_ptr<File> claim(const fs::path& folder, bool is_new) {
  std::unique_ptr<File> file;
  try {
    file = std::make_unique<File>(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  } catch (const Error&) {
    if (is_new && fs::exists(folder)) throw;
    return nullptr;
  }
  if (::flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !is_new)) {
    return nullptr;
  }
  struct stat status{};
  const bool there = ::lstat(folder.c_str(), &status) == 0;
  return there && (is_new || status.st_uid == ::geteuid()) ? std::move(file) : nullptr;
}

}  // namespace

ScratchFolder::ScratchFolder(fs::path parent) {
  if (parent.empty()) parent = fs::temp_directory_path();
  const std::string prefix = name_prefix();
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    if (!entry.path().filename().native().starts_with(prefix)) continue;
    if (const auto abandoned = claim(entry.path(), false)) fs::remove_all(entry.path(), ignored);
  }
  // Another run can take a new folder for abandoned in the moment before it is locked.
  while (!lock_) {
    std::string name = fs::absolute(parent) / (prefix + "XXXXXX");
    if (::mkdtemp(name.data()) == nullptr) throw system_failure(parent, "use it as --tmp-dir");
    lock_ = claim(name, true);
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
}

}  // namespace tokenmill
