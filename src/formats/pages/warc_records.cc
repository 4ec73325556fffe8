#include "formats/pages/warc_records.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "formats/framed_source.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

constexpr std::string_view kMagic = "WARC/";
constexpr std::string_view kNextRecord = "\nWARC/";
constexpr std::string_view kLineEnds = "\r\n";
// How far to look for the end of a header, or of a block that is longer than it says.
constexpr std::size_t kFarthest = std::size_t{1} << 20;

// kNotFound if no blank line ends it. Files that went through an editor have bare LFs.
std::size_t header_size(std::string_view bytes) {
  for (auto at = bytes.find('\n'); at != kNotFound; at = bytes.find('\n', at + 1)) {
    const std::string_view rest = bytes.substr(at + 1);
    if (rest.starts_with('\n')) return at + 2;
    if (rest.starts_with("\r\n")) return at + 3;
  }
  return kNotFound;
}

class WarcSource final : public Source {
 public:
  WarcSource(std::filesystem::path path, std::unique_ptr<ByteStream> stream,
             std::shared_ptr<const Parser> parser, const ReadOptions& options)
      : path_(std::move(path)),
        stream_(std::move(stream)),
        parser_(std::move(parser)),
        step_(options.batch_bytes),
        limit_(options.max_record_bytes) {}

  bool read(Batch& batch) override {
    batch.scratch.clear();
    while (batch.raw.size() < step_) {
      while (has(1) && kWhiteSpace.find(ahead().front()) != kNotFound) ++taken_;
      if (!has(1)) return false;
      ++number_;
      Frame frame{.begin = batch.raw.size(), .line = batch.lines++};
      frame.overlong = !take_record(batch.raw);
      frame.size = batch.raw.size() - frame.begin;
      batch.scratch.append({reinterpret_cast<const char*>(&frame), sizeof(frame)});
    }
    return true;
  }

  [[nodiscard]] std::uint64_t position() const override { return stream_->position(); }
  [[nodiscard]] std::shared_ptr<const Parser> parser() const override { return parser_; }

 private:
  // Returns false, with only its start in `out`, if it is over the limit.
  bool take_record(Buffer<char>& out) {
    if (!has(kMagic.size())) fail_as_truncated();
    if (!ahead().starts_with(kMagic)) fail("doesn't start as one does");
    const std::size_t size = look_for(header_size);
    if (size == kNotFound) ahead().size() < kFarthest ? fail_as_truncated() : fail("has no end");
    const std::string_view header = ahead().substr(0, size);
    const std::uint64_t length = content_length(WarcRecord(header));
    const bool fits = length <= limit_;
    out.append(fits ? header : header.substr(0, kOverlongSample));
    taken_ += size;

    const std::size_t block_begin = out.size();
    for (std::uint64_t left = length; left > 0;) {
      if (!has(1)) fail_as_truncated();
      const std::string_view piece = ahead().substr(0, left);
      if (fits) out.append(piece);
      taken_ += piece.size();
      left -= piece.size();
    }
    const std::string_view excess = take_excess();
    if (fits && !excess.empty()) {
      out.append(excess);
      give_back_next_records(out, block_begin);
    }
    return fits;
  }

  // A block is shorter than it says once its line ends have been converted. If it ends without the
  // blank line, though, it was cut off.
  void give_back_next_records(Buffer<char>& out, std::size_t block_begin) {
    const std::string_view block = as_text(out).substr(block_begin);
    const std::size_t next = block.find("WARC/1.");
    if (next == kNotFound) return;
    const std::string_view own = block.substr(0, next);
    if (!own.ends_with("\n\n") && !own.ends_with("\r\n\r\n")) fail_on_length();
    Buffer<char> rest;
    rest.append(block.substr(next));
    rest.append(ahead());
    buffer_ = std::move(rest);
    taken_ = 0;
    out.resize(block_begin + trimmed_right(own, kLineEnds).size());
  }

  [[nodiscard]] std::uint64_t content_length(const WarcRecord& record) const {
    const std::string_view digits = record.field("content-length");
    std::uint64_t length = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), length);
    if (error != std::errc() || end != digits.end()) fail("has no valid Content-Length");
    return length;
  }

  // Whatever but line ends lies before the next record: some writers count characters, not bytes.
  std::string_view take_excess() {
    if (has(kMagic.size()) && ahead().starts_with(kMagic)) return {};
    const std::size_t next =
        look_for([](std::string_view bytes) { return bytes.find(kNextRecord); });
    if (next == kNotFound && ahead().size() >= kFarthest) fail_on_length();
    const std::string_view excess = trimmed_right(ahead().substr(0, next), kLineEnds);
    if (next == kNotFound && !excess.empty() && !ahead().ends_with('\n')) fail_as_truncated();
    taken_ += excess.size();
    return excess;
  }

  // Reads on until `find` finds something within reach, or can't.
  template <typename Find>
  std::size_t look_for(const Find& find) {
    for (std::size_t reach = 1024;; reach *= 2) {
      const bool more = has(reach);
      const std::size_t found = find(ahead().substr(0, reach));
      if (found != kNotFound || !more || reach == kFarthest) return found;
    }
  }

  [[nodiscard]] std::string_view ahead() const { return as_text(buffer_).substr(taken_); }

  // Reads until that many bytes are ahead, if there are so many.
  bool has(std::size_t count) {
    if (ahead().size() < count && !ended_) {
      const std::size_t kept = ahead().size();
      std::ranges::copy(ahead(), buffer_.begin());
      buffer_.resize(kept);
      taken_ = 0;
      const std::size_t wanted = std::max(count, step_);
      const std::size_t got = stream_->read({buffer_.room_for(wanted), wanted});
      buffer_.resize(kept + got);
      ended_ = got < wanted;
    }
    return ahead().size() >= count;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw file_error(path_, "WARC record " + std::to_string(number_) + ' ' + problem +
                                "; download or copy the file again");
  }
  [[noreturn]] void fail_as_truncated() const { fail("is truncated"); }
  [[noreturn]] void fail_on_length() const { fail("has a wrong Content-Length"); }

  std::filesystem::path path_;
  std::unique_ptr<ByteStream> stream_;
  std::shared_ptr<const Parser> parser_;
  std::size_t step_;
  std::size_t limit_;

  Buffer<char> buffer_;
  std::size_t taken_ = 0;
  bool ended_ = false;
  std::uint64_t number_ = 0;
};

}  // namespace

WarcRecord::WarcRecord(std::string_view stored)
    : header(stored.substr(0, header_size(stored))), block(stored.substr(header.size())) {}

std::string_view WarcRecord::field(std::string_view name) const {
  for (auto at = header.find('\n'); at != kNotFound; at = header.find('\n', at + 1)) {
    const std::string_view line = header.substr(at + 1);
    if (line.size() > name.size() && line[name.size()] == ':' &&
        lower_case(line.substr(0, name.size())) == name) {
      return trimmed(line.substr(0, line.find('\n')).substr(name.size() + 1));
    }
  }
  return {};
}

std::unique_ptr<Source> warc_source(std::filesystem::path path, std::unique_ptr<ByteStream> stream,
                                    std::shared_ptr<const Parser> parser,
                                    const ReadOptions& options) {
  return std::make_unique<WarcSource>(std::move(path), std::move(stream), std::move(parser),
                                      options);
}

}  // namespace tokenmill
