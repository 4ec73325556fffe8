#include "formats/line_reader.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "formats/rows.h"
#include "formats/scan.h"
#include "simd/kernels.h"

namespace tokenmill {
namespace {

// The first start of a line from `from` on, or `limit` if none is before that.
std::uint64_t next_line_start(Stored& file, std::uint64_t from, std::uint64_t limit) {
  if (from == 0 || from >= limit) return std::min(from, limit);
  std::string chunk(std::size_t{64} << 10, '\0');
  for (std::uint64_t at = from - 1; at < limit; at += chunk.size()) {
    chunk.resize(std::min<std::uint64_t>(chunk.size(), limit - at));
    file.read_at(at, chunk);
    if (const std::size_t found = chunk.find('\n'); found != kNotFound) return at + found + 1;
  }
  return limit;
}

}  // namespace

void keep_lines_starting_in(FileStream& stream, std::uint64_t begin, std::uint64_t end,
                            std::uint64_t size) {
  const std::uint64_t first = next_line_start(stream.stored(), begin, end);
  stream.keep_only(first, first == end ? end : next_line_start(stream.stored(), end, size));
}

LineReader::LineReader(std::unique_ptr<ByteStream> stream, const ReadOptions& options)
    : stream_(std::move(stream)),
      step_(std::min(options.batch_bytes, options.max_record_bytes)),
      max_line_(options.max_record_bytes) {}

bool LineReader::read(Batch& batch) {
  Buffer<char>& raw = batch.raw;
  raw.append(carried_);
  carried_.clear();

  // No step is longer than the limit, so only the first line can be over it.
  std::size_t first_end = as_text(raw).find('\n');
  while (first_end == kNotFound && !ended_ && raw.size() <= max_line_) {
    const std::size_t searched = raw.size();
    read_more(raw);
    first_end = as_text(raw).find('\n', searched);
  }

  if (std::min(first_end, raw.size()) > max_line_) {
    skip_overlong_line(batch);
  } else if (!ended_) {
    const char* const last = static_cast<char*>(::memrchr(raw.data(), '\n', raw.size()));
    carried_.append({last + 1, std::as_const(raw).end()});
    raw.set_end(last + 1);
  } else if (!raw.empty() && raw[raw.size() - 1] != '\n') {
    raw.push_back('\n');
  }
  return !ended_ || !carried_.empty();
}

void LineReader::read_more(Buffer<char>& out) {
  char* const end = out.room_for(step_ + simd::kPadding);
  const std::size_t count = stream_->read({end, step_});
  out.set_end(end + count);
  ended_ = count < step_;
}

void LineReader::skip_overlong_line(Batch& batch) {
  Buffer<char>& raw = batch.raw;
  const std::size_t sample = std::min(kOverlongSample, max_line_);
  std::size_t end = as_text(raw).find('\n');
  while (end == kNotFound && !ended_) {
    raw.resize(sample);
    read_more(raw);
    end = as_text(raw).find('\n');
  }
  if (end != kNotFound) carried_.append(as_text(raw).substr(end + 1));

  Buffer<char> start;
  start.append({raw.data(), sample});
  raw = std::move(start);
  batch.overlong = true;
}

}  // namespace tokenmill
