#include "loader/data/range_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>

#include "base/file.h"
#include "base/quoting.h"
#include "loader/data/guarded_mapping.h"

namespace tokenmill::loader {
namespace {

class FileReader final : public RangeReader {
 public:
  // Without O_NONBLOCK, a pipe in a shard's place would hang the open.
  explicit FileReader(const std::filesystem::path& path)
      : file_(path, O_RDONLY | O_NONBLOCK), opened_(stamp()) {}

  [[nodiscard]] const std::filesystem::path& path() const override { return file_.path(); }
  [[nodiscard]] std::uint64_t size() const override { return opened_.size; }
  [[nodiscard]] std::uint64_t modified_ns() const override { return opened_.modified_ns; }

  void read_at(std::uint64_t offset, std::span<char> out) const override {
    if (is_mapped_ && mapping_->copy(offset, out)) return;
    try {
      file_.read_at(offset, out);
    } catch (const Error&) {
      check_unchanged();
      throw;
    }
    // Building an index, or summing a small file, is no sign that more reads follow.
    if (!MappedReads::are_wanted() || out.size() == size()) return;
    const std::uint64_t before = bytes_read_.fetch_add(out.size());
    // One call alone gets past the size.
    if (before <= size() && before + out.size() > size()) {
      mapping_ = GuardedMapping::of(file_.descriptor(), size());
      is_mapped_ = mapping_ != nullptr;
    }
  }

  void prefetch(std::uint64_t offset, std::uint64_t size) const override {
    if (is_mapped_) mapping_->prefetch(offset, size);
  }

  void check_unchanged() const override {
    if (stamp() != opened_) throw_changed(path());
  }

 private:
  struct Stamp {
    std::uint64_t size;
    std::uint64_t modified_ns;

    bool operator==(const Stamp&) const = default;
  };

  [[nodiscard]] Stamp stamp() const {
    struct stat status{};
    if (::fstat(file_.descriptor(), &status) != 0) throw system_failure(path(), "read it");
    if (!S_ISREG(status.st_mode)) throw file_error(path(), "it is not a file");
    const auto seconds = static_cast<std::uint64_t>(status.st_mtim.tv_sec);
    return {static_cast<std::uint64_t>(status.st_size),
            (seconds * 1'000'000'000) + status.st_mtim.tv_nsec};
  }

  File file_;
  Stamp opened_;
  mutable std::atomic<std::uint64_t> bytes_read_ = 0;
  mutable std::atomic<bool> is_mapped_ = false;
  mutable std::unique_ptr<GuardedMapping> mapping_;
};

}  // namespace

std::unique_ptr<RangeReader> open_file(const std::filesystem::path& path) {
  return std::make_unique<FileReader>(path);
}

void throw_changed(const std::filesystem::path& path) {
  throw file_error(path,
                   "it changed after the Loader was made; restore it if need be, and make "
                   "a new Loader");
}

}  // namespace tokenmill::loader
