#include <lzma.h>

#include <cstdint>
#include <new>
#include <utility>

#include "base/buffer.h"
#include "formats/codecs.h"

namespace tokenmill {
namespace {

class XzStream final : public ByteStream {
 public:
  explicit XzStream(std::unique_ptr<FileStream> stored) : stored_(std::move(stored)) {
    input_.resize(std::size_t{64} << 10);
    check(lzma_stream_decoder(&state_, UINT64_MAX, LZMA_CONCATENATED));
  }
  XzStream(const XzStream&) = delete;
  XzStream& operator=(const XzStream&) = delete;
  ~XzStream() override { lzma_end(&state_); }

  std::size_t read(std::span<char> out) override {
    state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state_.avail_out = out.size();
    while (state_.avail_out > 0 && !ended_) {
      if (state_.avail_in == 0) {
        state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
        state_.avail_in = stored_->read(input_);
      }
      const lzma_ret status = lzma_code(&state_, state_.avail_in == 0 ? LZMA_FINISH : LZMA_RUN);
      ended_ = status == LZMA_STREAM_END;
      if (!ended_) check(status);
    }
    return out.size() - state_.avail_out;
  }

  [[nodiscard]] std::uint64_t position() const override {
    return stored_->position() - state_.avail_in;
  }

 private:
  void check(lzma_ret status) const {
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (status == LZMA_BUF_ERROR) throw damaged_stream(*stored_, "the xz stream is truncated");
    if (status != LZMA_OK) throw damaged_stream(*stored_, "the xz stream is corrupt");
  }

  std::unique_ptr<FileStream> stored_;
  Buffer<char> input_;
  lzma_stream state_{};
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> open_xz(std::unique_ptr<FileStream> stored) {
  return std::make_unique<XzStream>(std::move(stored));
}

}  // namespace tokenmill
