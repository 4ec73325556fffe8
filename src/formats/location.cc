#include "formats/location.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/quoting.h"
#include "formats/host.h"

namespace tokenmill {
namespace {

constexpr const char* kStandardInputName = "<stdin>";

class StoredFile final : public Stored {
 public:
  StoredFile(const std::filesystem::path& path, std::uint64_t size) : file_(path), size_(size) {
    if (file_.size() != size) fail_as_changed(path);
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> out) override {
    const std::size_t count = std::min<std::uint64_t>(out.size(), size_ - std::min(offset, size_));
    file_.read_at(offset, out.first(count));
    return count;
  }

 private:
  File file_;
  std::uint64_t size_;
};

// Keeps what is read while the input is examined, to give it again.
class StandardInput final : public Stored {
 public:
  explicit StandardInput(Host* host) : host_(host) {
    // Were it closed, a file of the run would take its number.
    if (::fcntl(STDIN_FILENO, F_GETFD) < 0) throw system_failure(kStandardInputName, "read it");
    // Fewer switches between us and the writer. It fails, harmlessly, on anything but a pipe.
    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);
  }

  void count_opening() { ++openings_; }

  std::size_t read_at(std::uint64_t offset, std::span<char> out) override {
    const std::size_t again =
        offset < kept_.size() ? kept_.copy(out.data(), out.size(), offset) : 0;
    std::size_t filled = again;
    while (filled < out.size() && !ended_) filled += read_some(out.subspan(filled));
    if (openings_ <= 1) kept_.append(out.data() + again, filled - again);
    return filled;
  }

 private:
  std::size_t read_some(std::span<char> out) {
    constexpr int kWaitMilliseconds = 100;
    if (host_ != nullptr) host_->check_stop();
    pollfd wanted{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    if (::poll(&wanted, 1, kWaitMilliseconds) <= 0) return 0;
    const ssize_t count = ::read(STDIN_FILENO, out.data(), out.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
    if (count < 0) throw system_failure(kStandardInputName, "read it");
    ended_ = count == 0;
    return static_cast<std::size_t>(count);
  }

  Host* host_;
  unsigned openings_ = 0;
  std::string kept_;
  bool ended_ = false;
};

}  // namespace

Location local_file(const std::filesystem::path& path) {
  const FileStamp stamp = stamp_of(path);
  return {.path = path,
          .access = Access::kLocal,
          .stamp = stamp,
          .open = [path, size = stamp.bytes] { return std::make_shared<StoredFile>(path, size); },
          .has_changed = [path, stamp] { return changed_since(path, stamp); }};
}

Location standard_input(Host* host) {
  auto input = std::make_shared<StandardInput>(host);
  return {.path = kStandardInputName,
          .access = Access::kOnce,
          .stamp = {},
          .open =
              [input] {
                input->count_opening();
                return input;
              },
          .peek = [input] { return input; }};
}

void fail_as_changed(const std::filesystem::path& path) {
  throw file_error(path, "it changed after the run began; run again once it is complete");
}

}  // namespace tokenmill
