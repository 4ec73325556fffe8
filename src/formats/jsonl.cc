#include "formats/jsonl.h"

#include <cstring>
#include <string>
#include <utility>

#include "base/utf8.h"
#include "formats/json_record.h"
#include "formats/line_reader.h"

namespace tokenmill {
namespace {

constexpr std::size_t kText = 0;
constexpr std::size_t kId = 1;

std::string why_no_text(const JsonField& field) {
  const std::string name = "field \"" + std::string(field.path) + '"';
  switch (field.kind) {
    case JsonKind::kMissing:
      return "no " + name;
    case JsonKind::kNull:
      return name + " is null";
    case JsonKind::kBoolean:
      return name + " is a boolean, not a string";
    case JsonKind::kNumber:
      return name + " is a number, not a string";
    case JsonKind::kArray:
      return name + " is an array, not a string";
    default:
      return name + " is an object, not a string";
  }
}

// Makes a row of the value that the scanner wrote past the column's end. Returns whether it took
// a repair.
bool add_value(Column<char>& column, const JsonField& field, bool known_valid) {
  const std::string_view value(field.out, field.kind == JsonKind::kNull ? 0 : field.size);
  const bool valid = known_valid || utf8::is_valid(value);
  if (valid) {
    column.values.set_end(value.data() + value.size());
  } else {
    column.values.append(utf8::repaired(value));
  }
  column.end_row();
  return !valid || field.lone_surrogate;
}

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
      reject_overlong(batch);
      return;
    }
    std::memset(batch.raw.room_for(simd::kPadding), 0, simd::kPadding);
    const bool valid = utf8::is_valid(as_text(batch.raw));
    JsonRecordScanner scanner(*kernels_, batch.scratch.room_for(batch.raw.size() + simd::kPadding));
    JsonField& text = scanner.field(kText);
    JsonField& id = scanner.field(kId);
    text.path = options_.text_field;
    id.path = options_.id_field;

    const char* const end = batch.raw.end();
    for (const char* line = batch.raw.data(); line != end; ++batch.lines) {
      const char* const record = skip_leader(line);
      if (*record == '\n') {
        line = record + 1;
        continue;
      }
      const std::size_t room = static_cast<std::size_t>(end - line) + simd::kPadding;
      text.out = batch.text.values.room_for(room);
      id.out = batch.ids.values.room_for(id.path.empty() ? 1 : room);
      const bool sound = scanner.scan(record);
      if (sound && text.kind == JsonKind::kString) {
        const bool text_repaired = add_value(batch.text, text, valid);
        const bool id_repaired = add_value(batch.ids, id, valid);
        batch.rows.push_back({.line = batch.lines, .repaired = text_repaired || id_repaired});
        line = scanner.stop() + 1;
      } else {
        line = reject(batch, scanner, line, sound);
      }
    }
  }

 private:
  // Returns the next line.
  static const char* reject(Batch& batch, JsonRecordScanner& scanner, const char* line,
                            bool sound) {
    Reject& reject = batch.rejects.emplace_back();
    reject.line = batch.lines;
    const std::string_view rest(line, std::as_const(batch.raw).end());
    reject.record = rest.substr(0, rest.find('\n'));
    const char* const next = line + reject.record.size() + 1;
    if (reject.record.ends_with('\r')) reject.record.remove_suffix(1);
    if (sound) {
      reject.reason = why_no_text(scanner.field(kText));
      reject.fields = scanner.list_fields(skip_leader(line));
    } else {
      reject.reason = "invalid JSON at byte " + std::to_string(scanner.stop() - line + 1) + ": " +
                      std::string(scanner.problem());
    }
    return next;
  }

  void reject_overlong(Batch& batch) const {
    Reject& reject = batch.rejects.emplace_back();
    reject.reason = "the record is over the limit of " +
                    std::to_string(options_.max_record_bytes >> 20) + " MB";
    reject.record = as_text(batch.raw);
    reject.truncated = true;
    batch.lines = 1;
  }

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

}  // namespace

std::shared_ptr<const Parser> jsonl_parser(const ReadOptions& options,
                                           const simd::Kernels& kernels) {
  return std::make_shared<JsonlParser>(options, kernels);
}

std::unique_ptr<Source> open_jsonl(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  return std::make_unique<JsonlSource>(std::move(stream), options);
}

}  // namespace tokenmill
