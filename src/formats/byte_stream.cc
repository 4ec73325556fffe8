#include "formats/byte_stream.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "formats/codecs.h"

namespace tokenmill {

void FileStream::keep_only(std::uint64_t begin, std::uint64_t end) {
  begin_ = begin;
  end_ = end;
}

std::size_t FileStream::read(std::span<char> out) {
  const std::size_t wanted = std::min<std::uint64_t>(out.size(), end_ - begin_ - done_);
  const std::size_t count = wanted == 0 ? 0 : stored_->read_at(begin_ + done_, out.first(wanted));
  done_ += count;
  return count;
}

Codec detect_codec(Stored& stored) {
  std::array<char, 4> head{};
  stored.read_at(0, head);
  const auto magic = number_at<std::uint32_t>({head.data(), head.size()}, 0);
  if ((magic & 0xFFFF) == 0x8B1F) return Codec::kGzip;
  // pzstd's files open with a skippable frame, which has one of 16 magic numbers.
  if (magic == 0xFD2FB528 || (magic & ~0xFU) == 0x184D2A50) return Codec::kZstd;
  if (magic == 0x587A37FD) return Codec::kXz;
  // "BZh", and the block size as a digit.
  if ((magic & 0xFFFFFF) == 0x685A42 && head[3] >= '1' && head[3] <= '9') return Codec::kBzip2;
  return Codec::kNone;
}

std::unique_ptr<ByteStream> decompress(Codec codec, std::unique_ptr<FileStream> stored) {
  if (codec == Codec::kGzip) return open_gzip(std::move(stored));
  if (codec == Codec::kZstd) return open_zstd(std::move(stored));
  if (codec == Codec::kXz) return open_xz(std::move(stored));
  if (codec == Codec::kBzip2) return open_bzip2(std::move(stored));
  return stored;
}

}  // namespace tokenmill
