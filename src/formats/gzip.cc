#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/buffer.h"
#include "formats/codecs.h"

namespace tokenmill {
namespace {

constexpr std::size_t kInputBytes = std::size_t{256} << 10;
// Room for the longest "extra" field and a name. ISA-L mishandles a header that comes in parts.
constexpr std::size_t kHeaderBytes = std::size_t{72} << 10;

std::uint8_t* as_unsigned(char* bytes) { return reinterpret_cast<std::uint8_t*>(bytes); }

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<FileStream> stored) : stored_(std::move(stored)) {
    input_.resize(kInputBytes);
    isal_inflate_init(&state_);
    state_.next_in = as_unsigned(input_.data());
  }

  std::size_t read(std::span<char> out) override {
    state_.next_out = as_unsigned(out.data());
    state_.avail_out = static_cast<std::uint32_t>(out.size());
    while (state_.avail_out > 0 && (in_member_ || start_member())) inflate();
    return out.size() - state_.avail_out;
  }

  [[nodiscard]] std::uint64_t position() const override {
    return stored_->position() - state_.avail_in;
  }

 private:
  // Returns whether more input came.
  bool refill() {
    std::memmove(input_.data(), state_.next_in, state_.avail_in);
    const std::size_t count = stored_->read({input_.data() + state_.avail_in, input_.end()});
    state_.next_in = as_unsigned(input_.data());
    state_.avail_in += static_cast<std::uint32_t>(count);
    return count > 0;
  }

  // Returns false at the end of the file.
  bool start_member() {
    // Like gzip, allow zeros after a member: tapes and some writers pad with them.
    while (state_.avail_in == 0 || *state_.next_in == 0) {
      if (state_.avail_in > 0) {
        ++state_.next_in;
        --state_.avail_in;
      } else if (!refill()) {
        return false;
      }
    }
    if (state_.avail_in < kHeaderBytes && !input_ended_) input_ended_ = !refill();
    isal_inflate_reset(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header header{};
    isal_gzip_header_init(&header);
    if (isal_read_gzip_header(&state_, &header) != ISAL_DECOMP_OK) {
      throw damaged_stream(*stored_, "the gzip stream has a truncated or corrupt header");
    }
    in_member_ = true;
    return true;
  }

  void inflate() {
    const int status = isal_inflate(&state_);
    if (status == ISAL_INCORRECT_CHECKSUM) {
      throw damaged_stream(*stored_, "the gzip stream is corrupt (its CRC doesn't match)");
    }
    if (status != ISAL_DECOMP_OK) throw damaged_stream(*stored_, "the gzip stream is corrupt");
    in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    if (in_member_ && state_.avail_out > 0 && state_.avail_in == 0 && !refill()) {
      throw damaged_stream(*stored_, "the gzip stream is truncated");
    }
  }

  std::unique_ptr<FileStream> stored_;
  Buffer<char> input_;
  inflate_state state_{};
  bool in_member_ = false;
  bool input_ended_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> open_gzip(std::unique_ptr<FileStream> stored) {
  return std::make_unique<GzipStream>(std::move(stored));
}

}  // namespace tokenmill
