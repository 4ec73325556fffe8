#include <bzlib.h>

#include <new>
#include <utility>

#include "base/buffer.h"
#include "formats/codecs.h"

namespace tokenmill {
namespace {

class Bzip2Stream final : public ByteStream {
 public:
  explicit Bzip2Stream(std::unique_ptr<FileStream> stored) : stored_(std::move(stored)) {
    input_.resize(std::size_t{64} << 10);
  }
  Bzip2Stream(const Bzip2Stream&) = delete;
  Bzip2Stream& operator=(const Bzip2Stream&) = delete;
  ~Bzip2Stream() override {
    if (in_stream_) BZ2_bzDecompressEnd(&state_);
  }

  std::size_t read(std::span<char> out) override {
    state_.next_out = out.data();
    state_.avail_out = static_cast<unsigned>(out.size());
    while (state_.avail_out > 0) {
      if (state_.avail_in == 0) {
        state_.next_in = input_.data();
        state_.avail_in = static_cast<unsigned>(stored_->read(input_));
      }
      if (state_.avail_in == 0 && !in_stream_) break;
      decompress();
    }
    return out.size() - state_.avail_out;
  }

  [[nodiscard]] std::uint64_t position() const override {
    return stored_->position() - state_.avail_in;
  }

 private:
  void decompress() {
    if (!in_stream_) check(BZ2_bzDecompressInit(&state_, 0, 0));
    in_stream_ = true;
    const bool input_ended = state_.avail_in == 0;
    const int status = BZ2_bzDecompress(&state_);
    if (status == BZ_STREAM_END) {
      BZ2_bzDecompressEnd(&state_);
      in_stream_ = false;
      return;
    }
    check(status);
    if (input_ended && state_.avail_out > 0) {
      throw damaged_stream(*stored_, "the bzip2 stream is truncated");
    }
  }

  void check(int status) const {
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK) throw damaged_stream(*stored_, "the bzip2 stream is corrupt");
  }

  std::unique_ptr<FileStream> stored_;
  Buffer<char> input_;
  bz_stream state_{};
  bool in_stream_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> open_bzip2(std::unique_ptr<FileStream> stored) {
  return std::make_unique<Bzip2Stream>(std::move(stored));
}

}  // namespace tokenmill
