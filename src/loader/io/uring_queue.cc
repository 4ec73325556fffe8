#include "loader/io/uring_queue.h"

#include <liburing.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <system_error>
#include <vector>

#include "loader/io/page_buffer.h"

namespace tokenmill::loader {
namespace {

// A request's length has 32 bits. A longer read comes back short, and is then done in place.
constexpr std::size_t kMostBytes = std::size_t{1} << 30;
constexpr std::size_t kBytesASubmit = std::size_t{16} << 10;

// ECANCELED is for the reads of a thread that has ended since.
bool may_pass(int code) {
  return code == EINTR || code == EAGAIN || code == EBUSY || code == ECANCELED;
}

class Ring {
 public:
  explicit Ring(unsigned entries) {
    check(io_uring_queue_init(entries, &ring_, 0));
    io_uring_ring_dontfork(&ring_);
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { io_uring_queue_exit(&ring_); }

  io_uring_sqe* next_request() { return io_uring_get_sqe(&ring_); }
  // Any that it can't take now stay for the next call.
  void submit() { check(io_uring_submit(&ring_)); }
  // Small reads share a system call, but the device shouldn't idle while many are gathered. A
  // failure shows in the next call.
  void submit_if_worth_it(std::size_t bytes_each) {
    if (io_uring_sq_ready(&ring_) * bytes_each >= kBytesASubmit) io_uring_submit(&ring_);
  }

  // Its tag, and the bytes read or minus errno.
  std::pair<std::uint64_t, int> next_result() {
    io_uring_cqe* done = nullptr;
    while (io_uring_peek_cqe(&ring_, &done) != 0) check(io_uring_submit_and_wait(&ring_, 1));
    const std::pair<std::uint64_t, int> result(done->user_data, done->res);
    io_uring_cqe_seen(&ring_, done);
    return result;
  }

 private:
  static void check(int result) {
    if (result < 0 && !may_pass(-result)) {
      throw std::system_error(-result, std::generic_category(), "io_uring failed");
    }
  }

  io_uring ring_{};
};

class UringQueue final : public ReadQueue {
 public:
  UringQueue(std::size_t depth, Warnings& warnings)
      : slots_(depth), free_(depth), warnings_(&warnings), ring_(depth) {
    std::iota(free_.begin(), free_.end(), 0);
    // A filter of system calls may let a ring be made, and not be used.
    io_uring_prep_nop(ring_.next_request());
    ring_.next_result();
  }
  UringQueue(const UringQueue&) = delete;
  UringQueue& operator=(const UringQueue&) = delete;

  // Closing the ring doesn't stop a device from writing to the buffers.
  ~UringQueue() override {
    try {
      for (std::size_t i = free_.size(); i < slots_.size(); ++i) ring_.next_result();
    } catch (const std::system_error&) {
      std::terminate();
    }
  }

  [[nodiscard]] std::size_t depth() const override { return slots_.size(); }

  void start(const RangeReader& file, std::uint64_t offset, std::span<char> out,
             std::uint64_t tag) override {
    Slot& slot = slots_[free_.back()];
    const std::size_t lead = offset % kPageBytes;
    const std::size_t bytes = in_whole_pages(lead + out.size());
    const bool is_aligned =
        bytes == out.size() && reinterpret_cast<std::uintptr_t>(out.data()) % kPageBytes == 0;
    slot.read = {&file, offset, out, tag, is_aligned ? out.data() : slot.pages.room_for(bytes)};
    io_uring_sqe* const request = ring_.next_request();
    io_uring_prep_read(request, file.queue_descriptor(), slot.read.target,
                       std::min(bytes, kMostBytes), offset - lead);
    request->user_data = free_.back();
    free_.pop_back();
    ring_.submit_if_worth_it(bytes);
  }

  void submit() override { ring_.submit(); }

  Done finish() override {
    const auto [number, result] = ring_.next_result();
    free_.push_back(number);
    const auto& [file, offset, out, tag, target] = slots_[number].read;
    const std::size_t lead = offset % kPageBytes;
    if (result >= 0 && static_cast<std::size_t>(result) >= lead + out.size()) {
      if (target != out.data()) std::memcpy(out.data(), target + lead, out.size());
      return {tag, nullptr};
    }
    // pread gets past a short or interrupted read, and says what is wrong if the file is.
    Done done = read_in_place(*file, offset, out, tag);
    if (result < 0 && !may_pass(-result) && !done.failure) {
      warnings_->raise(Warnings::kNoDirect,
                       file->path().native() + ": a read by io_uring with O_DIRECT failed (" +
                           std::generic_category().message(-result) +
                           "), so such reads are repeated with pread; pass io=\"pread\"");
    }
    return done;
  }

 private:
  struct Read {
    const RangeReader* file = nullptr;
    std::uint64_t offset = 0;
    std::span<char> out;
    std::uint64_t tag = 0;
    char* target = nullptr;  // Where the pages go: `out` itself if it is whole ones.
  };
  struct Slot {
    Read read;
    PageBuffer pages;
  };

  std::vector<Slot> slots_;
  std::vector<std::size_t> free_;
  Warnings* warnings_;
  Ring ring_;
};

}  // namespace

std::unique_ptr<ReadQueue> new_uring_queue(std::size_t depth, Warnings& warnings) {
  return std::make_unique<UringQueue>(depth, warnings);
}

}  // namespace tokenmill::loader
