#include "formats/csv_syntax.h"

#include <algorithm>
#include <string>

#include "formats/scan.h"

namespace tokenmill {
namespace {

std::size_t after_spaces(std::string_view row, std::size_t at) {
  return std::min(row.find_first_not_of(' ', at), row.size());
}

std::size_t closing_quote(std::string_view row, std::size_t opening) {
  std::size_t at = row.find('"', opening + 1);
  while (at != kNotFound && row.substr(at).starts_with("\"\"")) at = row.find('"', at + 2);
  return at;
}

}  // namespace

std::size_t CsvCell::copy_to(char* out) const {
  const char* const start = out;
  for (std::string_view rest = spelled; !rest.empty();) {
    const std::size_t quote = quoted ? rest.find('"') : kNotFound;
    const std::string_view part = quote == kNotFound ? rest : rest.substr(0, quote + 1);
    out = std::ranges::copy(part, out).out;
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  }
  return static_cast<std::size_t>(out - start);
}

bool split_row(std::string_view row, const CsvDialect& dialect, std::vector<CsvCell>& cells) {
  cells.clear();
  for (std::size_t at = 0; at <= row.size(); ++at) {
    const std::size_t start = dialect.padded ? after_spaces(row, at) : at;
    if (dialect.quotes && row.substr(start).starts_with('"')) {
      const std::size_t end = closing_quote(row, start);
      if (end == kNotFound) return false;
      at = after_spaces(row, end + 1);
      if (at < row.size() && row[at] != dialect.separator) return false;
      cells.push_back({.spelled = row.substr(start + 1, end - start - 1), .quoted = true});
    } else {
      at = std::min(row.find(dialect.separator, start), row.size());
      cells.push_back({.spelled = row.substr(start, at - start)});
    }
  }
  return true;
}

std::size_t CsvFramer::skip_gap(std::string_view bytes) {
  const std::size_t skipped = std::min(to_skip_, bytes.size());
  to_skip_ -= skipped;
  at_cell_start_ = true;
  spans_lines_ = false;
  return std::min(bytes.find_first_not_of("\r\n", skipped), bytes.size());
}

std::size_t CsvFramer::find_end(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    if (state_ == State::kUnquoted) {
      if (is_line_break(bytes[at])) return at;
      at = skip_unquoted(bytes, at);
    } else {
      at = state_ == State::kQuoted ? skip_quoted(bytes, at) : take_after_quote(bytes[at], at);
    }
  }
  return kNotFound;
}

void CsvFramer::finish(bool /*in_record*/) const {
  if (state_ == State::kQuoted) throw unclosed_quote();
}

std::size_t CsvFramer::skip_unquoted(std::string_view bytes, std::size_t at) {
  if (bytes[at] == '"' && dialect_.quotes) {
    // Anywhere but at the start of a cell, a quote is an ordinary character.
    if (at_cell_start_) state_ = State::kQuoted;
    at_cell_start_ = false;
    return at + 1;
  }
  const std::size_t stop =
      std::min(find_any(bytes, dialect_.quotes ? "\"\n\r" : "\n\r", at), bytes.size());
  const std::string_view passed =
      trimmed_right(bytes.substr(at, stop - at), dialect_.padded ? " " : "");
  if (!passed.empty()) at_cell_start_ = passed.back() == dialect_.separator;
  return stop;
}

std::size_t CsvFramer::skip_quoted(std::string_view bytes, std::size_t at) {
  const std::size_t stop = spans_lines_ ? bytes.find('"', at) : find_any(bytes, "\"\n\r", at);
  if (stop == kNotFound) return bytes.size();
  if (bytes[stop] == '"') {
    state_ = State::kAfterQuote;
  } else {
    spans_lines_ = true;
  }
  return stop + 1;
}

std::size_t CsvFramer::take_after_quote(char byte, std::size_t at) {
  if (byte == ' ' || (byte == '"' && state_ == State::kAfterQuote)) {
    state_ = byte == ' ' ? State::kAfterQuoteAndSpace : State::kQuoted;
    return at + 1;
  }
  // On one line, a stray quote spoils one row. Past it, this is likely the opening quote of a later
  // row, and there is no telling how many rows were swallowed.
  if (spans_lines_ && byte != dialect_.separator && !is_line_break(byte)) throw unclosed_quote();
  state_ = State::kUnquoted;
  return at;
}

LostFraming CsvFramer::unclosed_quote() const {
  return LostFraming(
      "a quote in this row isn't closed where its cell ends, so the rows after it can't be told "
      "apart; " +
      std::string(quoting_advice(dialect_)));
}

std::string_view quoting_advice(const CsvDialect& dialect) {
  return dialect.separator == '\t'
             ? "if quotes are ordinary text in this file, pass --input-format tsv-unquoted"
             : "put the whole cell in quotes, and double those inside it";
}

}  // namespace tokenmill
