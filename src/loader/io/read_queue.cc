#include "loader/io/read_queue.h"

#include <system_error>
#include <utility>

#include "loader/io/uring_queue.h"

namespace tokenmill::loader {
namespace {

class InPlaceQueue final : public ReadQueue {
 public:
  [[nodiscard]] std::size_t depth() const override { return 1; }
  void start(const RangeReader& file, std::uint64_t offset, std::span<char> out,
             std::uint64_t tag) override {
    done_ = read_in_place(file, offset, out, tag);
  }
  Done finish() override { return std::exchange(done_, {}); }

 private:
  Done done_;
};

}  // namespace

std::unique_ptr<ReadQueue> new_read_queue(ReadMode mode, std::size_t depth) {
  try {
    if (mode.io == Io::kIoUring) return new_uring_queue(depth, *mode.warnings);
  } catch (const std::system_error& refusal) {
    mode.warnings->raise(Warnings::kNoRing,
                         "io_uring is refused here (" + refusal.code().message() +
                             "), so files are read with pread; allow it in the container's seccomp "
                             "profile and kernel.io_uring_disabled, or pass io=\"pread\"");
  }
  return std::make_unique<InPlaceQueue>();
}

ReadMode usable_mode(ReadMode mode) {
  if (mode.io == Io::kIoUring && new_read_queue(mode, 2)->depth() == 1) mode.io = Io::kPread;
  return mode;
}

ReadQueue::Done read_in_place(const RangeReader& file, std::uint64_t offset, std::span<char> out,
                              std::uint64_t tag) {
  try {
    file.read_at(offset, out);
  } catch (...) {
    return {tag, std::current_exception()};
  }
  return {tag, nullptr};
}

}  // namespace tokenmill::loader
