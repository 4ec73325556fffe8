#include "formats/shards/shard_reader.h"

#include <algorithm>

namespace tokenmill {

std::string_view ForwardFile::peek(std::uint64_t count) {
  constexpr std::uint64_t kLeastRead = std::uint64_t{256} << 10;
  count = std::min(count, left_);
  if (const std::size_t held = buffer_.size() - at_; held < count) {
    if (at_ > 0) std::copy(buffer_.begin() + at_, buffer_.end(), buffer_.begin());
    at_ = 0;
    buffer_.resize(std::min(std::max(count, kLeastRead), left_));
    file_.read_at(read_, {buffer_.begin() + held, buffer_.end()});
    read_ += buffer_.size() - held;
  }
  return as_text(buffer_).substr(at_, count);
}

std::string_view ForwardFile::take(std::uint64_t count) {
  const std::string_view bytes = peek(count);
  at_ += bytes.size();
  left_ -= bytes.size();
  return bytes;
}

}  // namespace tokenmill
