#include "base/file_stamp.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/file.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

// Manifests hold the sample's checksum, so these are part of the format.
constexpr std::uint64_t kBlocks = 8;
constexpr std::uint64_t kBlockBytes = 4096;

FileStamp size_and_time(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw system_failure(path, "read it");
  const auto seconds = static_cast<std::uint64_t>(status.st_mtim.tv_sec);
  return {.bytes = static_cast<std::uint64_t>(status.st_size),
          .modified_ns = (seconds * 1'000'000'000) + status.st_mtim.tv_nsec,
          .sample = {}};
}

}  // namespace

FileStamp stamp_of(const std::filesystem::path& path) {
  FileStamp stamp = size_and_time(path);
  const File file(path);
  std::string sample(std::min(stamp.bytes, kBlocks * kBlockBytes), '\0');
  if (sample.size() == stamp.bytes) {
    file.read_at(0, sample);
  } else {
    for (std::uint64_t i = 0; i < kBlocks; ++i) {
      file.read_at((stamp.bytes - kBlockBytes) * i / (kBlocks - 1),
                   std::span(sample).subspan(i * kBlockBytes, kBlockBytes));
    }
  }
  stamp.sample = Checksum::of(sample);
  return stamp;
}

bool changed_since(const std::filesystem::path& path, const FileStamp& stamp) {
  const FileStamp now = size_and_time(path);
  return now.bytes != stamp.bytes || now.modified_ns != stamp.modified_ns;
}

}  // namespace tokenmill
