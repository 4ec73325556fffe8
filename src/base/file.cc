#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/quoting.h"

namespace tokenmill {

File::File(std::filesystem::path path) : File(std::move(path), O_RDONLY) {}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw system_failure(path_, "open it");
}

File::~File() { ::close(descriptor_); }

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw system_failure(path_, "read its size");
  return static_cast<std::uint64_t>(status.st_size);
}

void File::read_at(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw system_failure(path_, "read it");
    if (count == 0) throw file_error(path_, "it shrank while being read; run the command again");
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Before opening it, which would wait for a pipe's writer.
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown) || std::filesystem::is_other(path, unknown)) {
    throw file_error(path, "it is a folder, a pipe or a device; name an ordinary file");
  }
  const File file(path);
  size_ = file.size();
  if (size_ == 0) return;
  address_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (address_ == MAP_FAILED) throw system_failure(path, "map it");
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) ::munmap(address_, size_);
}

}  // namespace tokenmill
