#include "formats/plain_text.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "base/utf8.h"
#include "formats/document_row.h"
#include "formats/framed_source.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// With neither, the file is one document.
struct Split {
  bool paragraphs = false;
  std::string separator;
};

std::string unescaped(std::string_view spelled) {
  std::string text;
  for (std::size_t at = 0; at < spelled.size(); ++at) {
    const bool escape = spelled[at] == '\\' && at + 1 < spelled.size();
    const std::size_t which = escape ? std::string_view("ntf\\").find(spelled[at + 1]) : kNotFound;
    text += which == kNotFound ? spelled[at] : "\n\t\f\\"[which];
    if (which != kNotFound) ++at;
  }
  return text;
}

Split split_for(std::string_view option) {
  if (option.empty() || option == "file") return {};
  if (option == "line") return {.separator = "\n"};
  if (option == "paragraph") return {.paragraphs = true, .separator = ""};
  // "lines" or "sentence", taken as a separator, would cut the text at that word.
  const std::string lowered = lower_case(option);
  const bool word = option.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == kNotFound;
  if (word || lowered == "file" || lowered == "line" || lowered == "paragraph" ||
      option.find('\r') != kNotFound || option.find("\\r") != kNotFound ||
      !utf8::is_valid(option)) {
    throw UsageError(
        R"(--text-split takes file, line, paragraph or a separator such as '\n---\n', with \n for )"
        "any line end, not \"" +
        printable(option) + '"');
  }
  return {.separator = unescaped(option)};
}

// Turns CRLF and CR into LF, as Python's text files do.
class UnixLineEnds final : public ByteStream {
 public:
  explicit UnixLineEnds(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  std::size_t read(std::span<char> out) override {
    std::size_t filled = 0;
    while (filled < out.size()) {
      const std::span<char> room = out.subspan(filled);
      const std::size_t count = stream_->read(room);
      filled += convert(room.first(count));
      if (count < room.size()) break;
    }
    return filled;
  }
  [[nodiscard]] std::uint64_t position() const override { return stream_->position(); }

 private:
  // In place. Returns the new size.
  std::size_t convert(std::span<char> bytes) {
    std::size_t size = 0;
    for (std::string_view rest = as_text(bytes); !rest.empty();) {
      if (after_return_ && rest.front() == '\n') rest.remove_prefix(1);
      const std::string_view line = rest.substr(0, rest.find('\r'));
      std::memmove(bytes.data() + size, line.data(), line.size());
      size += line.size();
      after_return_ = line.size() < rest.size();
      if (after_return_) bytes[size++] = '\n';
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
    return size;
  }

  std::unique_ptr<ByteStream> stream_;
  bool after_return_ = false;
};

// A record runs through the next separator, or to the end if that is empty.
class SeparatorFramer final : public Framer {
 public:
  explicit SeparatorFramer(std::string separator) : separator_(std::move(separator)) {}

  std::size_t find_end(std::string_view bytes) override {
    if (separator_.empty()) return kNotFound;
    const std::size_t overlap = separator_.size() - 1;
    const std::size_t held = tail_.size();
    std::size_t found =
        held == 0 ? kNotFound : (tail_ + std::string(bytes.substr(0, overlap))).find(separator_);
    if (found != kNotFound) {
      tail_.clear();
      return found + separator_.size() - held;
    }
    found = bytes.find(separator_);
    if (found != kNotFound) {
      tail_.clear();
      return found + separator_.size();
    }
    tail_ += bytes.substr(bytes.size() - std::min(overlap, bytes.size()));
    tail_.erase(0, tail_.size() - std::min(overlap, tail_.size()));
    return kNotFound;
  }

 private:
  std::string separator_;
  std::string tail_;  // The record's last bytes so far, where a separator may have begun.
};

// A record runs through the next blank line.
class ParagraphFramer final : public Framer {
 public:
  std::size_t find_end(std::string_view bytes) override {
    for (std::size_t at = 0;; ++at) {
      at = line_blank_ ? bytes.find_first_not_of(" \t", at) : bytes.find('\n', at);
      if (at == kNotFound) return kNotFound;
      if (line_blank_ && bytes[at] == '\n') return at + 1;
      line_blank_ = !line_blank_;
    }
  }

 private:
  bool line_blank_ = true;
};

class TextParser final : public Parser {
 public:
  TextParser(Split split, ReadOptions options)
      : split_(std::move(split)), options_(std::move(options)) {}

  void parse(Batch& batch) const override {
    const bool whole_file = !split_.paragraphs && split_.separator.empty();
    const bool valid = utf8::is_valid(as_text(batch.raw));
    for (const Frame& frame : frames_of(batch)) {
      if (frame.overlong) {
        reject_overlong(batch, frame.line, frame.in(batch), options_.max_record_bytes).reason +=
            ", so cut it up with --text-split";
        continue;
      }
      const std::string_view text = without_ending(frame.in(batch));
      if (!whole_file && is_blank(text)) continue;
      add_document(batch, options_, frame.line, text, valid);
    }
  }

 private:
  [[nodiscard]] std::string_view without_ending(std::string_view record) const {
    if (split_.paragraphs) return record.substr(0, record.find('\n', trimmed_right(record).size()));
    if (record.ends_with(split_.separator)) record.remove_suffix(split_.separator.size());
    return record;
  }

  Split split_;
  ReadOptions options_;
};

std::unique_ptr<Source> open_text(const std::filesystem::path& path,
                                  std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  const Split split = split_for(options.text_split);
  std::unique_ptr<Framer> framer = std::make_unique<SeparatorFramer>(split.separator);
  if (split.paragraphs) framer = std::make_unique<ParagraphFramer>();
  return framed_source(path, std::make_unique<UnixLineEnds>(std::move(stream)), std::move(framer),
                       std::make_shared<TextParser>(split, options), options);
}

Reader examine(const Head& head, const ReadOptions& options) {
  return {.open = std::bind_front(open_text, head.path),
          .by_lines = split_for(options.text_split).separator == "\n"};
}

}  // namespace

constexpr InputFormat kTextFormat{"text", " .txt .text .md .rst ",
                                  [](const Head&, const ReadOptions&) { return Evidence::kWeak; },
                                  examine};

void check_text_split(std::string_view option) { split_for(option); }

}  // namespace tokenmill
