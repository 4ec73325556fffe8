#include "formats/tables/table_source.h"

#include <algorithm>
#include <string>
#include <utility>

#include "formats/json_string.h"
#include "formats/rows.h"
#include "formats/scan.h"
#include "formats/tables/arrow_column.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

Error no_text_column(const fs::path& path, const ArrowSchema& schema, const std::string& problem) {
  constexpr std::size_t kMostNames = 20;
  const std::vector<std::string> names = ArrowColumn::list(schema);
  std::string found;
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    found.append(i == 0 ? "" : ", ").append(names[i]);
  }
  const auto first = names.empty() ? std::nullopt : ArrowColumn::find(schema, names.front());
  return file_error(
      path,
      problem + " (found: " + found + "); pass --text-field " +
          (first && first->holds_text() ? names.front() : "with a column of strings") +
          (names.size() > 1 ? " (for conversations, --prompt-field and --response-field)" : ""));
}

// Those that ReadOptions names.
struct Columns {
  Columns(const fs::path& path, const ArrowSchema& schema, const ReadOptions& options)
      : id(scalars(path, schema, options.id_field, "--id-field")),
        domain(scalars(path, schema, options.domain_field, "--domain-field")) {
    if (options.text_field.empty()) return;
    const std::optional<ArrowColumn> found = ArrowColumn::find(schema, options.text_field);
    const std::string column = "column \"" + options.text_field + '"';
    if (!found) throw no_text_column(path, schema, "no " + column);
    if (!found->holds_text()) throw no_text_column(path, schema, column + " doesn't hold strings");
    text_column = found;
  }

  // Nothing for a null.
  [[nodiscard]] std::optional<std::string_view> text(const ArrowArray& array,
                                                     std::int64_t row) const {
    return text_column ? text_column->text(array, row) : "";
  }

  static std::optional<ArrowColumn> scalars(const fs::path& path, const ArrowSchema& schema,
                                            const std::string& field, const char* flag) {
    std::optional<ArrowColumn> column = ArrowColumn::find(schema, field);
    if (!column || column->holds_scalars()) return column;
    throw file_error(path, "column \"" + field + "\" holds no strings, numbers or dates; pass " +
                               flag + " with one that does");
  }

  std::optional<ArrowColumn> text_column;
  std::optional<ArrowColumn> id;
  std::optional<ArrowColumn> domain;
};

// Nothing for all of them. Throws as check_columns() does.
std::optional<std::vector<ColumnPath>> columns_to_read(const fs::path& path, TableReader& reader,
                                                       const ReadOptions& options) {
  ArrowOwner<ArrowSchema> schema;
  reader.export_schema(schema.raw());
  // As some writers leave an empty part.
  if (schema->n_children == 0) return std::nullopt;
  const Columns columns(path, *schema, options);
  if (options.all_fields) return std::nullopt;
  std::vector<ColumnPath> paths;
  if (columns.text_column) paths.push_back(columns.text_column->path());
  if (columns.id) paths.push_back(columns.id->path());
  if (columns.domain) paths.push_back(columns.domain->path());
  for (const std::string& field : options.other_fields) {
    if (const auto column = ArrowColumn::find(*schema, field)) {
      paths.push_back({column->path().front()});
    }
  }
  return paths;
}

class TableParser final : public Parser {
 public:
  TableParser(fs::path path, ReadOptions options)
      : path_(std::move(path)), options_(std::move(options)) {}

  void parse(Batch& batch) const override {
    if (!batch.table) return;
    const ArrowRows& table = *batch.table;
    const Columns columns(path_, **table.schema, options_);
    batch.lines = static_cast<std::uint64_t>(table.count);
    std::vector<std::size_t> reject_ends;
    for (std::uint64_t line = 0; line < batch.lines; ++line) {
      const Place place{.array = &**table.array,
                        .row = table.first + static_cast<std::int64_t>(line)};
      const std::optional<std::string_view> text = columns.text(*place.array, place.row);
      if (!text || text->size() > options_.max_record_bytes) {
        reject(batch, line, text);
        reject_ends.push_back(batch.raw.size());
        continue;
      }
      bool repaired = add_value(batch.text, *text, false);
      repaired |= add_cell(batch.ids, columns.id, place);
      if (!options_.domain_field.empty()) {
        repaired |= add_cell(batch.domains, columns.domain, place);
      }
      batch.rows.push_back({.line = line, .repaired = repaired});
    }
    // Only now has `raw` stopped moving.
    for (std::size_t i = 0, begin = 0; i < reject_ends.size(); begin = reject_ends[i++]) {
      batch.rejects[i].record = as_text(batch.raw).substr(begin, reject_ends[i] - begin);
    }
    if (!options_.wants_other_fields()) batch.table.reset();
  }

 private:
  struct Place {
    const ArrowArray* array;
    std::int64_t row;
  };

  static bool add_cell(Column<char>& out, const std::optional<ArrowColumn>& column, Place place) {
    const std::size_t start = out.values.size();
    if (column) column->append(*place.array, place.row, out.values);
    return end_appended(out, start, false);
  }

  // Appends what stands for the record to batch.raw.
  void reject(Batch& batch, std::uint64_t line, std::optional<std::string_view> text) const {
    if (text) {
      reject_overlong(batch, line, {}, options_.max_record_bytes);
      batch.raw.append(text->substr(0, kOverlongSample));
      return;
    }
    add_reject(batch, line, {}, "field \"" + options_.text_field + "\" is null").fields = {
        options_.text_field};
    batch.raw.push_back('{');
    append_json_string(options_.text_field, batch.raw);
    batch.raw.append(": null}"sv);
  }

  fs::path path_;
  ReadOptions options_;
};

// Hands out the host's record batches in slices of about a batch's size, without copying them.
class TableSource final : public Source {
 public:
  TableSource(const fs::path& path, std::unique_ptr<TableReader> reader, const ReadOptions& options)
      : path_(path),
        reader_(std::move(reader)),
        options_(options),
        parser_(std::make_shared<TableParser>(path, options)) {}

  bool read(Batch& batch) override {
    constexpr std::size_t kRowOverhead = 32;
    constexpr std::size_t kUnmeasuredRow = 1024;  // With no text column, as for conversations.
    text_bytes_ = 0;
    if ((!array_ || row_ == (*array_)->length) && !fetch()) return false;
    const std::int64_t first = row_;
    for (std::size_t overhead = 0;
         row_ < (*array_)->length && text_bytes_ + overhead < options_.batch_bytes; ++row_) {
      if (text_) text_bytes_ += text_->text(**array_, row_).value_or("").size();
      overhead += text_ ? kRowOverhead : kUnmeasuredRow;
    }
    batch.table = std::make_shared<ArrowRows>(
        ArrowRows{.schema = schema_, .array = array_, .first = first, .count = row_ - first});
    return true;
  }

  [[nodiscard]] std::uint64_t position() const override { return reader_->position(); }
  [[nodiscard]] std::shared_ptr<const Parser> parser() const override { return parser_; }
  [[nodiscard]] std::size_t decoded_bytes(const Batch& /*batch*/) const override {
    return text_bytes_;
  }

 private:
  // Returns whether there are more rows.
  bool fetch() {
    row_ = 0;
    do {
      array_ = std::make_shared<ArrowOwner<ArrowArray>>();
      auto schema = schema_ ? nullptr : std::make_shared<ArrowOwner<ArrowSchema>>();
      if (!reader_->next(schema ? schema->raw() : nullptr, array_->raw())) return false;
      if (schema && (*array_)->length > 0) {
        text_ = Columns(path_, **schema, options_).text_column;
        schema_ = std::move(schema);
      }
    } while ((*array_)->length == 0);
    return true;
  }

  fs::path path_;
  std::unique_ptr<TableReader> reader_;
  ReadOptions options_;
  std::shared_ptr<const Parser> parser_;
  std::shared_ptr<const ArrowOwner<ArrowSchema>> schema_;
  std::optional<ArrowColumn> text_;
  std::shared_ptr<ArrowOwner<ArrowArray>> array_;
  std::int64_t row_ = 0;
  std::size_t text_bytes_ = 0;  // Of the last batch.
};

Reader examine(const Head& head, const ReadOptions& options, std::string_view what) {
  host_for(options.host, head.path, what);
  return {};
}

}  // namespace

constexpr InputFormat kParquetFormat{
    "parquet", " .parquet .pq ",
    [](const Head& head, const ReadOptions&) { return opens_with(head.text, {"PAR1\x15"}); },
    [](const Head& head, const ReadOptions& options) { return examine(head, options, "Parquet"); },
    Content::kTable};

constexpr InputFormat kArrowFormat{
    "arrow", " .arrow .arrows .feather .ipc ",
    [](const Head& head, const ReadOptions&) {
      return opens_with(head.text, {"ARROW1\0"sv, "\xFF\xFF\xFF\xFF"});
    },
    [](const Head& head, const ReadOptions& options) { return examine(head, options, "Arrow"); },
    Content::kTable};

void check_columns(const fs::path& path, TableReader& reader, const ReadOptions& options) {
  columns_to_read(path, reader, options);
}

std::unique_ptr<Source> table_source(const fs::path& path, std::unique_ptr<TableReader> reader,
                                     std::uint64_t begin, std::uint64_t end,
                                     const ReadOptions& options) {
  reader->start(columns_to_read(path, *reader, options), begin, end);
  return std::make_unique<TableSource>(path, std::move(reader), options);
}

}  // namespace tokenmill
