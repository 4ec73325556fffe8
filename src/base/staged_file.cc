#include "base/staged_file.h"

#include <system_error>
#include <utility>

namespace tokenmill {
namespace {

// Writes of this size are not worth a copy to join them.
constexpr std::size_t kLargeWrite = std::size_t{64} << 10;

}  // namespace

StagedFile::StagedFile(const Staging& staging, std::filesystem::path goal)
    : storage_(staging.storage),
      before_naming_(staging.before_naming),
      goal_(std::move(goal)),
      staged_(staging.folder / (staging.prefix + goal_.filename().native() + ".tmp")),
      file_(storage_->create(staged_)) {}

StagedFile::~StagedFile() {
  std::error_code ignored;
  if (file_) std::filesystem::remove(staged_, ignored);
}

void StagedFile::append(std::string_view bytes) {
  size_ += bytes.size();
  if (bytes.size() >= kLargeWrite) {
    flush();
    write(bytes);
    return;
  }
  pending_.append(bytes);
  if (pending_.size() >= kLargeWrite) flush();
}

const std::filesystem::path& StagedFile::flush() {
  if (!pending_.empty()) write({pending_.data(), pending_.size()});
  pending_.clear();
  return staged_;
}

FileSummary StagedFile::commit() {
  flush();
  file_->sync();
  if (before_naming_) before_naming_();
  storage_->rename(staged_, goal_);
  file_.reset();
  return {.name = goal_.filename(), .bytes = size_, .checksum = checksum_.hex()};
}

void StagedFile::write(std::string_view bytes) {
  checksum_.add(bytes);
  file_->append(bytes);
}

FileSummary commit_file(const Staging& staging, const std::filesystem::path& goal,
                        std::string_view bytes) {
  StagedFile file(staging, goal);
  file.append(bytes);
  return file.commit();
}

}  // namespace tokenmill
