#include "formats/jsonl.h"

#include <utility>

#include "base/quoting.h"
#include "formats/json_layout.h"
#include "formats/json_rows.h"
#include "formats/line_reader.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// Files that were joined with `cat` can have a byte order mark on any line.
const char* skip_leader(const char* line) {
  if (std::string_view(line, kByteOrderMark.size()) == kByteOrderMark) {
    line += kByteOrderMark.size();
  }
  while (*line == ' ' || *line == '\t' || *line == '\r') ++line;
  return line;
}

class JsonlParser final : public Parser {
 public:
  JsonlParser(ReadOptions options, const simd::Kernels& kernels)
      : options_(std::move(options)), kernels_(&kernels) {}

  void parse(Batch& batch) const override {
    if (batch.overlong) {
      reject_overlong(batch, 0, as_text(batch.raw), options_.max_record_bytes);
      batch.lines = 1;
      return;
    }
    JsonRows rows(batch, options_, *kernels_, '\n');
    const char* const end = batch.raw.end();
    for (const char* line = batch.raw.data(); line != end; ++batch.lines) {
      const char* const record = skip_leader(line);
      const char* newline = *record == '\n' ? record : rows.add(record, batch.lines);
      if (newline == nullptr) {
        std::string_view stored(line, end);
        stored = stored.substr(0, stored.find('\n'));
        newline = line + stored.size();
        if (stored.ends_with('\r')) stored.remove_suffix(1);
        rows.reject(stored, batch.lines);
      }
      line = newline + 1;
    }
  }

 private:
  ReadOptions options_;
  const simd::Kernels* kernels_;
};

class JsonlSource final : public Source {
 public:
  JsonlSource(std::unique_ptr<ByteStream> stream, const ReadOptions& options)
      : lines_(std::move(stream), options), parser_(jsonl_parser(options, simd::active())) {}

  bool read(Batch& batch) override { return lines_.read(batch); }
  [[nodiscard]] std::uint64_t position() const override { return lines_.position(); }
  [[nodiscard]] std::shared_ptr<const Parser> parser() const override { return parser_; }

 private:
  LineReader lines_;
  std::shared_ptr<const Parser> parser_;
};

Evidence recognize(const Head& head, const ReadOptions& options) {
  const JsonLayout layout = json_layout(head.text, options.text_field);
  return layout.by_lines ? layout.evidence : Evidence::kNone;
}

Reader examine(const Head& head, const ReadOptions& options) {
  // A broken first line may be longer than the head.
  const bool has_whole_line = head.whole || head.text.find('\n') != kNotFound;
  if (options.input_format.empty() && has_whole_line && !is_blank(head.text) &&
      head.text.find('{') == kNotFound) {
    throw file_error(head.path,
                     "it seems meant as JSON, but starts with no JSON object; if it is sound, name "
                     "its format, as in --input-format text");
  }
  return {.open = open_jsonl, .by_lines = true};
}

}  // namespace

constexpr InputFormat kJsonlFormat{"jsonl", kJsonExtensions, recognize, examine};

std::shared_ptr<const Parser> jsonl_parser(const ReadOptions& options,
                                           const simd::Kernels& kernels) {
  return std::make_shared<JsonlParser>(options, kernels);
}

std::unique_ptr<Source> open_jsonl(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  return std::make_unique<JsonlSource>(std::move(stream), options);
}

}  // namespace tokenmill
