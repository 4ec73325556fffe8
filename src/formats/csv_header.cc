#include "formats/csv_header.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "formats/scan.h"

namespace tokenmill {
namespace {

constexpr std::size_t kRowsSampled = 24;

struct SampleRow {
  std::string_view spelled;
  std::vector<CsvCell> cells;
  bool sound = false;
  bool after_blank = false;
};

bool is_blank_cell(const CsvCell& cell) { return is_blank(cell.spelled); }

// The first whole rows that aren't blank.
std::vector<SampleRow> sample_rows(std::string_view text, bool whole, const CsvDialect& dialect) {
  std::vector<SampleRow> rows;
  CsvFramer framer(dialect, 0);
  bool after_blank = false;
  try {
    while (rows.size() < kRowsSampled) {
      const std::string_view gap = text.substr(0, framer.skip_gap(text));
      after_blank = after_blank || (gap.size() > 1 && gap != "\r\n");
      text.remove_prefix(gap.size());
      const std::size_t end = framer.find_end(text);
      if (text.empty() || (end == kNotFound && !whole)) break;
      SampleRow row{.spelled = text.substr(0, end), .cells = {}, .after_blank = after_blank};
      text.remove_prefix(row.spelled.size());
      row.sound = split_row(row.spelled, dialect, row.cells);
      after_blank = row.sound && std::ranges::all_of(row.cells, is_blank_cell);
      if (!after_blank) rows.push_back(std::move(row));
    }
  } catch (const LostFraming&) {
    return rows;  // This may be the wrong dialect; if not, reading the file reports it.
  }
  return rows;
}

// Otherwise a cell that happens to say "text" would make a header of a row of data, and the rows
// above it would be lost.
bool has_only_titles_above(std::span<const SampleRow> rows, std::size_t header) {
  const std::size_t width = rows[header].cells.size();
  return std::ranges::all_of(rows.first(header), [&](const SampleRow& row) {
    if (row.spelled.starts_with('#') && row.cells.size() != width) return true;
    if (width == 1) return row.spelled.starts_with('#') || (header == 1 && rows[1].after_blank);
    return row.cells.size() < width ||
           std::all_of(row.cells.begin() + 1, row.cells.end(), is_blank_cell);
  });
}

CsvHeader header_at(std::span<const SampleRow> rows, std::size_t index, const CsvDialect& dialect) {
  CsvHeader header;
  header.dialect = dialect;
  header.spelled = rows[index].spelled;
  header.rows_above = index;
  for (const CsvCell& cell : rows[index].cells) {
    std::string name(cell.spelled.size(), '\0');
    name.resize(cell.copy_to(name.data()));
    header.names.emplace_back(trimmed(name));
  }
  return header;
}

void measure_rows_below(CsvHeader& header, std::span<const SampleRow> rows) {
  std::vector<std::size_t> lengths(header.names.size());
  for (const SampleRow& row : rows.subspan(header.rows_above + 1)) {
    ++header.rows_below;
    if (!row.sound || !header.fits(row.cells)) continue;
    ++header.fitting_rows;
    for (std::size_t i = 0; i < std::min(lengths.size(), row.cells.size()); ++i) {
      lengths[i] += row.cells[i].spelled.size();
    }
  }
  header.longest_column =
      static_cast<std::size_t>(std::ranges::max_element(lengths) - lengths.begin());
}

// As in `id, text`. A name can't be meant to start with a space, so the header decides.
bool is_padded(const SampleRow& row, char separator) {
  const std::size_t first = row.spelled.find(separator);
  return first != kNotFound && row.spelled.substr(first + 1).starts_with(' ');
}

// Takes the line `sep=;` that Excel reads, and returns its separator; or returns nothing.
std::string_view take_separator_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const std::string_view hint =
      line.starts_with('"') && line.ends_with('"') ? line.substr(1, line.size() - 2) : line;
  if (hint.size() < 5 || lower_case(hint.substr(0, 4)) != "sep=" ||
      hint.find_first_not_of(hint[4], 4) != kNotFound || hint[4] == '"' || hint[4] == ' ') {
    return "";
  }
  text.remove_prefix(line.size());
  return hint.substr(4, 1);
}

}  // namespace

std::optional<std::size_t> CsvHeader::column(std::string_view name) const {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](const std::string& other) {
      return other.size() == name.size() && lower_case(other) == lower_case(name);
    });
  }
  if (name.empty() || found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

bool CsvHeader::fits(const std::vector<CsvCell>& cells) const {
  const auto shared = static_cast<std::ptrdiff_t>(std::min(cells.size(), names.size()));
  return std::all_of(cells.begin() + shared, cells.end(), is_blank_cell) &&
         std::all_of(names.begin() + shared, names.end(),
                     [](const std::string& name) { return name.empty(); });
}

CsvHeader find_csv_header(const Head& head, std::string_view separators, bool quotes,
                          std::string_view text_field) {
  std::string_view text = head.text;
  if (const std::string_view hint = take_separator_line(text); !hint.empty()) separators = hint;

  CsvHeader best;
  const auto merit = [text_field](const CsvHeader& header) {
    const auto named =
        std::ranges::count_if(header.names, [](const std::string& name) { return !name.empty(); });
    const bool has_text = header.column(text_field).has_value();
    return std::tuple(!header.names.empty(), has_text, has_text || named > 1,
                      kRowsSampled - header.rows_above, header.names.size());
  };
  for (const char separator : separators) {
    for (const bool padded : {false, true}) {
      // Every file is tried as a table, so pass over what can give nothing new.
      const std::string sign = padded ? std::string{separator, ' '} : std::string{separator};
      if ((padded || separator != separators.front()) && text.find(sign) == kNotFound) continue;
      const CsvDialect dialect{.separator = separator, .quotes = quotes, .padded = padded};
      const std::vector<SampleRow> rows = sample_rows(text, head.whole, dialect);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (!rows[i].sound || is_padded(rows[i], separator) != padded) continue;
        if (!has_only_titles_above(rows, i)) continue;
        CsvHeader header = header_at(rows, i, dialect);
        header.end = static_cast<std::size_t>(rows[i].spelled.end() - head.text.begin());
        if (merit(header) <= merit(best)) continue;
        measure_rows_below(header, rows);
        best = std::move(header);
      }
    }
  }
  // With no separator to go by, a comma in a row is part of its only cell.
  if (best.names.size() == 1 && separators.size() > 1) {
    best.dialect.separator = CsvDialect::kNoSeparator;
  }
  return best;
}

}  // namespace tokenmill
