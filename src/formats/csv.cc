#include "formats/csv.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "base/utf8.h"
#include "formats/csv_header.h"
#include "formats/json_string.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

constexpr std::string_view kSeparators = ",;\t|";

// Each column's key in a record, with its colon. Nameless and repeated ones are named as by pandas.
std::vector<std::string> record_keys(const CsvHeader& header) {
  std::set<std::string> taken;
  std::vector<std::string> keys;
  for (const std::string& name : header.names) {
    const std::string stem =
        name.empty() ? "Unnamed: " + std::to_string(keys.size()) : utf8::repaired(name);
    std::string key = stem;
    for (int n = 1; !taken.insert(key).second; ++n) key = stem + '.' + std::to_string(n);
    keys.push_back(json_quoted(key) + ':');
  }
  return keys;
}

class CsvParser final : public Parser {
 public:
  CsvParser(CsvHeader header, std::optional<std::size_t> text_column, const ReadOptions& options)
      : header_(std::move(header)),
        text_column_(text_column),
        id_column_(header_.column(options.id_field)),
        domain_column_(header_.column(options.domain_field)),
        wants_domains_(!options.domain_field.empty()),
        keys_(options.wants_other_fields() ? record_keys(header_) : std::vector<std::string>()),
        limit_(options.max_record_bytes) {}

  void parse(Batch& batch) const override {
    const bool valid = utf8::is_valid(as_text(batch.raw));
    std::vector<CsvCell> cells;
    for (const Frame& frame : frames_of(batch)) {
      const std::string_view row = frame.in(batch);
      if (frame.overlong) {
        reject_overlong(batch, frame.line, row, limit_);
      } else if (!split_row(row, header_.dialect, cells)) {
        add_reject(batch, frame.line, row,
                   "cell " + std::to_string(cells.size() + 1) +
                       " goes on after its closing quote; " +
                       std::string(quoting_advice(header_.dialect)));
      } else if (std::ranges::all_of(cells, is_blank, &CsvCell::spelled)) {
        continue;
      } else if (!header_.fits(cells)) {
        add_reject(batch, frame.line, row,
                   "the header has " + std::to_string(header_.names.size()) +
                       " cells and this row has " + std::to_string(cells.size()));
      } else if (repeats_header(row)) {
        add_reject(batch, frame.line, row, "the row repeats the header");
      } else {
        batch.rows.push_back({.line = frame.line, .repaired = add_cells(batch, cells, valid)});
      }
    }
  }

 private:
  // As in files that were joined with `cat`.
  [[nodiscard]] bool repeats_header(std::string_view row) const {
    if (row.starts_with(kByteOrderMark)) row.remove_prefix(kByteOrderMark.size());
    return header_.names.size() > 1 && row == header_.spelled;
  }

  // These three return whether anything took a repair.
  bool add_cells(Batch& batch, const std::vector<CsvCell>& cells, bool valid) const {
    const auto cell = [&](std::optional<std::size_t> i) { return i ? cells[*i] : CsvCell{}; };
    bool repaired = add_cell(batch.text, cell(text_column_), valid);
    repaired |= add_cell(batch.ids, cell(id_column_), valid);
    if (wants_domains_) repaired |= add_cell(batch.domains, cell(domain_column_), valid);
    if (!keys_.empty()) repaired |= add_record(batch, cells, valid);
    return repaired;
  }

  bool add_record(Batch& batch, const std::vector<CsvCell>& cells, bool known_valid) const {
    Buffer<char>& out = batch.records.values;
    const std::size_t start = out.size();
    std::string value;
    for (std::size_t i = 0; i < std::min(cells.size(), keys_.size()); ++i) {
      // Spreadsheets pad their rows with such cells.
      if (header_.names[i].empty() && is_blank(cells[i].spelled)) continue;
      out.push_back(out.size() == start ? '{' : ',');
      out.append(keys_[i]);
      value.resize(cells[i].spelled.size());
      append_json_string({value.data(), cells[i].copy_to(value.data())}, out);
    }
    out.push_back('}');
    return end_appended(batch.records, start, known_valid);
  }

  static bool add_cell(Column<char>& column, const CsvCell& cell, bool known_valid) {
    return end_value(column, cell.copy_to(column.values.room_for(cell.spelled.size())),
                     known_valid);
  }

  CsvHeader header_;
  std::optional<std::size_t> text_column_;
  std::optional<std::size_t> id_column_;
  std::optional<std::size_t> domain_column_;
  bool wants_domains_;
  std::vector<std::string> keys_;  // Empty unless records are wanted.
  std::size_t limit_;
};

Error no_text_column(const Head& head, const CsvHeader& header, const ReadOptions& options) {
  if (header.names.empty()) {
    return file_error(head.path,
                      "no header row ends in its first 32 KB; if it isn't a table, "
                      "name its format, as in --input-format text");
  }
  constexpr std::size_t kMostNames = 20;
  constexpr std::size_t kLongestName = 60;
  std::string found;
  for (std::size_t i = 0; i < std::min(header.names.size(), kMostNames); ++i) {
    found.append(i == 0 ? "" : ", ").append(header.names[i], 0, kLongestName);
  }
  std::string likely = header.names[header.longest_column].substr(0, kLongestName);
  if (likely.empty() || likely.find(' ') != kNotFound) likely = json_quoted(likely);
  return file_error(
      head.path, "no column \"" + options.text_field + "\" (found: " + found +
                     "); pass --text-field " + likely + ", or add a header row if there is none" +
                     (header.names.size() > 1
                          ? " (for conversations, pass --prompt-field and --response-field)"
                          : ""));
}

Reader examine_table(const Head& head, const ReadOptions& options, std::string_view separators,
                     bool quotes) {
  const CsvHeader header = find_csv_header(head, separators, quotes, options.text_field);
  const std::optional<std::size_t> column = header.column(options.text_field);
  if (!column && (!options.text_field.empty() || header.names.empty())) {
    throw no_text_column(head, header, options);
  }
  if (column && std::ranges::count(header.names, header.names[*column]) > 1) {
    throw file_error(head.path, "more than one column is named \"" + header.names[*column] +
                                    "\"; rename all but the one that holds the text");
  }
  return {.open = [path = head.path, header, column](std::unique_ptr<ByteStream> stream,
                                                     const ReadOptions& reading) {
    return framed_source(path, std::move(stream),
                         std::make_unique<CsvFramer>(header.dialect, header.end),
                         std::make_shared<CsvParser>(header, column, reading), reading);
  }};
}

// Prose has commas too, and the word "text" between two of them.
Evidence recognize(const Head& head, const ReadOptions& options) {
  const CsvHeader header = find_csv_header(head, kSeparators, true, options.text_field);
  const bool has_text = header.column(options.text_field).has_value();
  if (header.names.size() < 2) {
    return has_text && header.rows_above == 0 ? Evidence::kWeak : Evidence::kNone;
  }
  const auto is_short = [](const std::string& name) { return name.size() <= 40; };
  const bool looks_like_header =
      !header.dialect.padded && std::ranges::all_of(header.names, is_short);
  const std::size_t enough_rows = header.dialect.padded ? 4 : 2;
  const bool regular = header.rows_below >= enough_rows && header.fitting_rows == header.rows_below;
  if (has_text && looks_like_header && (header.rows_above == 0 || regular)) {
    return Evidence::kStrong;
  }
  const bool likely =
      (has_text && looks_like_header) || ((has_text || looks_like_header) && regular);
  return likely ? Evidence::kWeak : Evidence::kNone;
}

Evidence never(const Head& /*head*/, const ReadOptions& /*options*/) { return Evidence::kNone; }

}  // namespace

constexpr InputFormat kCsvFormat{"csv", " .csv .tsv .tab ", recognize,
                                 [](const Head& head, const ReadOptions& options) {
                                   return examine_table(head, options, kSeparators, true);
                                 }};

constexpr InputFormat kTsvFormat{"tsv", "", never,
                                 [](const Head& head, const ReadOptions& options) {
                                   return examine_table(head, options, "\t", true);
                                 }};

constexpr InputFormat kUnquotedTsvFormat{"tsv-unquoted", "", never,
                                         [](const Head& head, const ReadOptions& options) {
                                           return examine_table(head, options, "\t", false);
                                         }};

}  // namespace tokenmill
