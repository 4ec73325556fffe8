#include "loader/data/range_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <system_error>

#include "base/checksum.h"
#include "base/file.h"
#include "base/quoting.h"
#include "loader/data/guarded_mapping.h"

namespace tokenmill::loader {
namespace {

class FileReader : public RangeReader {
 public:
  // Without O_NONBLOCK, a pipe in a shard's place would hang the open.
  FileReader(const std::filesystem::path& path, ReadMode mode)
      : file_(path, O_RDONLY | O_NONBLOCK), opened_(stamp()), mode_(mode) {
    if (mode.io == Io::kIoUring) open_direct();
    if (mode.io != Io::kMmap || size() == 0) return;
    mapping_ = GuardedMapping::for_random_reads(file_.descriptor(), size());
    is_mapped_ = mapping_ != nullptr;
    if (!is_mapped_) warn_of_no_mapping(std::generic_category().message(errno));
  }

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
    if (!MappedReads::are_wanted()) return;
    if (mode_.io == Io::kMmap && is_mapped_ && !MappedReads::are_safe()) {
      warn_of_no_mapping("SIGBUS is blocked, or another handler has replaced the loader's");
    }
    // Building an index, or summing a small file, is no sign that more reads follow.
    if (mode_.io != Io::kAuto || out.size() == size()) return;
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

  void request(std::uint64_t offset, std::uint64_t size) const override {
    ::posix_fadvise(file_.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    POSIX_FADV_WILLNEED);
  }

  [[nodiscard]] int queue_descriptor() const override {
    return direct_ ? direct_->descriptor() : file_.descriptor();
  }

  [[nodiscard]] bool is_removed() const override {
    struct stat status{};
    return ::fstat(file_.descriptor(), &status) == 0 && status.st_nlink == 0;
  }

  void check_unchanged() const override {
    if (stamp() != opened_) throw_changed(path());
  }

 protected:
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

  [[nodiscard]] std::string checksum() const {
    Checksum sum;
    std::string chunk;
    for (std::uint64_t at = 0; at < size(); at += chunk.size()) {
      chunk.resize(std::min(size() - at, std::uint64_t{1} << 20));
      file_.read_at(at, chunk);
      sum.add(chunk);
    }
    return sum.hex();
  }

 private:
  // O_DIRECT belongs to an open file, and read_at() goes on using the page cache.
  void open_direct() {
    int code = 0;
    try {
      // By now its path may lead to another file.
      direct_.emplace("/proc/self/fd/" + std::to_string(file_.descriptor()), O_RDONLY);
      if (::fcntl(direct_->descriptor(), F_SETFL, O_DIRECT) == 0) return;
      code = errno;
    } catch (const SystemError&) {
      code = errno;
    }
    mode_.warnings->raise(Warnings::kNoDirect,
                          path().native() + ": O_DIRECT is refused for it (" +
                              std::generic_category().message(code) +
                              "), so io_uring reads such files through the page cache");
  }

  void warn_of_no_mapping(std::string_view cause) const {
    if (mode_.warnings->has(Warnings::kNoMapping)) return;
    mode_.warnings->raise(Warnings::kNoMapping, path().native() + ": it can't be read by mmap (" +
                                                    std::string(cause) +
                                                    "), so such files are read with pread");
  }

  File file_;
  Stamp opened_;
  ReadMode mode_;
  std::optional<File> direct_;
  mutable std::atomic<std::uint64_t> bytes_read_ = 0;
  mutable std::atomic<bool> is_mapped_ = false;
  mutable std::unique_ptr<GuardedMapping> mapping_;
};

class CopyReader final : public FileReader {
 public:
  CopyReader(const std::filesystem::path& path, ReadMode mode, std::string checksum,
             void (*on_damage)())
      : FileReader(path, mode), checksum_(std::move(checksum)), on_damage_(on_damage) {}

  [[nodiscard]] bool is_removed() const override { return is_damaged_ || FileReader::is_removed(); }

  void check_unchanged() const override {
    const Stamp now = stamp();
    if (!is_damaged_ && now.size == size()) {
      if (now.modified_ns == checked_ns_) return;
      if (checksum() == checksum_) {
        checked_ns_ = now.modified_ns;
        return;
      }
    }
    is_damaged_ = true;
    on_damage_();
    throw file_error(path(),
                     "this copy in the cache was changed while it was being read; read on "
                     "from the same Loader, which fetches it again");
  }

 private:
  std::string checksum_;
  void (*on_damage_)();
  mutable std::atomic<std::uint64_t> checked_ns_ = modified_ns();
  mutable std::atomic<bool> is_damaged_ = false;
};

}  // namespace

std::unique_ptr<RangeReader> open_copy(const std::filesystem::path& path, ReadMode mode,
                                       std::string checksum, void (*on_damage)()) {
  return std::make_unique<CopyReader>(path, mode, std::move(checksum), on_damage);
}

std::unique_ptr<RangeReader> open_file(const std::filesystem::path& path, ReadMode mode) {
  return std::make_unique<FileReader>(path, mode);
}

void throw_changed(const std::filesystem::path& path) {
  throw file_error(path,
                   "it changed after the Loader was made; restore it if need be, and make "
                   "a new Loader");
}

}  // namespace tokenmill::loader
