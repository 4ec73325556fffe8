#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv_syntax.h"
#include "formats/input_format.h"

namespace tokenmill {

// A table's header, and how well the first rows under it fit.
struct CsvHeader {
  CsvDialect dialect;
  std::string spelled;
  std::vector<std::string> names;  // Trimmed.
  std::size_t end = 0;             // Its offset in the head.
  std::size_t rows_above = 0;
  std::size_t rows_below = 0;
  std::size_t fitting_rows = 0;
  std::size_t longest_column = 0;

  // Of that name or, failing that, of that name in another case.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
  // A row may leave out the nameless columns at the end, and add blank cells.
  [[nodiscard]] bool fits(const std::vector<CsvCell>& cells) const;
};

// The row that names `text_field` and has only titles above it, under whichever of `separators`
// gives one. Failing that, the likeliest header, to name in a message. Has no names if there are
// no rows.
CsvHeader find_csv_header(const Head& head, std::string_view separators, bool quotes,
                          std::string_view text_field);

}  // namespace tokenmill
