#include <zstd.h>
#include <zstd_errors.h>

#include <new>
#include <utility>

#include "base/buffer.h"
#include "formats/codecs.h"

namespace tokenmill {
namespace {

class ZstdStream final : public ByteStream {
 public:
  explicit ZstdStream(std::unique_ptr<FileStream> stored)
      : stored_(std::move(stored)), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    // Several blocks at a time, since the decoder copies one that comes in parts.
    buffer_.resize(2 * ZSTD_DStreamInSize());
  }

  std::size_t read(std::span<char> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (output.pos < output.size) {
      if (input_.pos == input_.size) input_ = {buffer_.data(), stored_->read(buffer_), 0};
      if (input_.size == 0 && !in_frame_) break;
      const std::size_t before = output.pos;
      const std::size_t status = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
      if (ZSTD_isError(status) != 0) {
        throw damaged_stream(*stored_, std::string("the zstd stream is corrupt (") +
                                           ZSTD_getErrorName(status) + ")");
      }
      in_frame_ = status != 0;
      if (in_frame_ && input_.size == 0 && output.pos == before) {
        throw damaged_stream(*stored_, "the zstd stream is truncated");
      }
    }
    return output.pos;
  }

  [[nodiscard]] std::uint64_t position() const override {
    return stored_->position() - (input_.size - input_.pos);
  }

 private:
  std::unique_ptr<FileStream> stored_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_;
  Buffer<char> buffer_;
  ZSTD_inBuffer input_{};
  bool in_frame_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> open_zstd(std::unique_ptr<FileStream> stored) {
  return std::make_unique<ZstdStream>(std::move(stored));
}

}  // namespace tokenmill
