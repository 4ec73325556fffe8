#include "formats/framed_source.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "formats/rows.h"
#include "formats/scan.h"
#include "simd/kernels.h"

namespace tokenmill {
namespace {

class LineCounter {
 public:
  void add(std::string_view bytes) {
    if (bytes.empty()) return;
    for (auto at = bytes.find('\r'); at != kNotFound; at = bytes.find('\r', at + 1)) ++ended_;
    for (auto at = bytes.find('\n'); at != kNotFound; at = bytes.find('\n', at + 1)) {
      if ((at == 0 ? last_ : bytes[at - 1]) != '\r') ++ended_;
    }
    last_ = bytes.back();
  }
  [[nodiscard]] std::uint64_t ended() const { return ended_; }
  [[nodiscard]] std::uint64_t begun() const { return ended_ + (is_line_break(last_) ? 0 : 1); }

 private:
  std::uint64_t ended_ = 0;
  char last_ = '\n';
};

class FramedSource final : public Source {
 public:
  FramedSource(std::filesystem::path path, std::unique_ptr<ByteStream> stream,
               std::unique_ptr<Framer> framer, std::shared_ptr<const Parser> parser,
               const ReadOptions& options)
      : path_(std::move(path)),
        stream_(std::move(stream)),
        framer_(std::move(framer)),
        parser_(std::move(parser)),
        step_(options.batch_bytes),
        limit_(options.max_record_bytes) {}

  bool read(Batch& batch) override {
    batch.scratch.clear();
    batch.raw.append(carried_);
    carried_.clear();
    record_.begin = 0;
    first_line_ = next_line();
    try {
      // A batch may be empty, but not at the price of copying a long record over and over.
      do {
        read_more(batch);
      } while (!ended_ && batch.scratch.empty() && in_record_ && !record_.overlong);
      if (ended_) framer_->finish(in_record_);
    } catch (const LostFraming& lost) {
      const std::uint64_t line = in_record_ ? record_line_ + 1 : lines_.begun();
      throw file_error(path_, "line " + std::to_string(line) + ": " + lost.what());
    }

    if (in_record_ && ended_) end_record(batch, batch.raw.size());
    if (in_record_) {
      carried_.append(as_text(batch.raw).substr(record_.begin));
      batch.raw.resize(record_.begin);
    }
    batch.lines = (ended_ ? std::max(lines_.begun(), free_line_) : next_line()) - first_line_;
    return !ended_;
  }

  [[nodiscard]] std::uint64_t position() const override { return stream_->position(); }
  [[nodiscard]] std::shared_ptr<const Parser> parser() const override { return parser_; }

 private:
  // The line of the first byte that is yet to be handed out.
  [[nodiscard]] std::uint64_t next_line() const {
    return in_record_ ? record_.line : std::max(lines_.ended(), free_line_);
  }
  [[nodiscard]] std::size_t sample_size() const { return std::min(kOverlongSample, limit_); }

  void read_more(Batch& batch) {
    Buffer<char>& raw = batch.raw;
    char* const start = raw.room_for(step_ + simd::kPadding);
    std::string_view rest(start, stream_->read({start, step_}));
    raw.set_end(start + rest.size());
    ended_ = rest.size() < step_;

    while (!rest.empty()) {
      const std::size_t found = in_record_ ? framer_->find_end(rest) : framer_->skip_gap(rest);
      const std::string_view taken = rest.substr(0, found);
      lines_.add(taken);
      rest.remove_prefix(taken.size());
      const std::size_t at = raw.size() - rest.size();
      if (in_record_) {
        if (found != kNotFound) end_record(batch, at);
      } else if (!rest.empty()) {
        record_line_ = lines_.ended();
        record_ = {.begin = at, .line = next_line()};
        free_line_ = record_.line + 1;
        in_record_ = true;
      }
    }
    if (in_record_ && (record_.overlong || raw.size() - record_.begin > limit_)) {
      record_.overlong = true;
      raw.resize(record_.begin + sample_size());
    }
  }

  void end_record(Batch& batch, std::size_t end) {
    Frame frame = record_;
    frame.overlong = frame.overlong || end - frame.begin > limit_;
    frame.size = frame.overlong ? sample_size() : end - frame.begin;
    frame.line -= first_line_;
    batch.scratch.append({reinterpret_cast<const char*>(&frame), sizeof(frame)});
    in_record_ = false;
  }

  std::filesystem::path path_;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<Framer> framer_;
  std::shared_ptr<const Parser> parser_;
  std::size_t step_;
  std::size_t limit_;

  LineCounter lines_;
  std::uint64_t first_line_ = 0;   // Of the batch being read.
  std::uint64_t free_line_ = 0;    // The first that no record has been given.
  std::uint64_t record_line_ = 0;  // Where the open record really starts.
  Frame record_;                   // The open one, with its line in the stream.
  Buffer<char> carried_;           // Its bytes from earlier batches, which the framer has seen.
  bool in_record_ = false;
  bool ended_ = false;
};

}  // namespace

std::span<const Frame> frames_of(const Batch& batch) {
  return {reinterpret_cast<const Frame*>(batch.scratch.data()),
          batch.scratch.size() / sizeof(Frame)};
}

std::unique_ptr<Source> framed_source(std::filesystem::path path,
                                      std::unique_ptr<ByteStream> stream,
                                      std::unique_ptr<Framer> framer,
                                      std::shared_ptr<const Parser> parser,
                                      const ReadOptions& options) {
  return std::make_unique<FramedSource>(std::move(path), std::move(stream), std::move(framer),
                                        std::move(parser), options);
}

}  // namespace tokenmill
