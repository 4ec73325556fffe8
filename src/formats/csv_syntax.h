#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/framed_source.h"

namespace tokenmill {

struct CsvDialect {
  // For a table of one column: no row has this byte outside quotes.
  static constexpr char kNoSeparator = '\n';

  char separator = ',';
  bool quotes = true;   // A cell may be in double quotes, and then doubles those inside it.
  bool padded = false;  // Spaces before a cell aren't part of it.
};

struct CsvCell {
  std::string_view spelled;  // Less the quotes around it.
  bool quoted = false;

  // Writes the value, which is no longer than its spelling, and returns its size.
  std::size_t copy_to(char* out) const;
};

// Returns false, with the cells so far, if a quoted cell isn't closed or goes on after its quote.
bool split_row(std::string_view row, const CsvDialect& dialect, std::vector<CsvCell>& cells);

// Finds rows, which end at LF, CRLF or CR outside quotes.
class CsvFramer final : public Framer {
 public:
  CsvFramer(const CsvDialect& dialect, std::size_t bytes_to_skip)
      : dialect_(dialect), to_skip_(bytes_to_skip) {}

  std::size_t skip_gap(std::string_view bytes) override;
  std::size_t find_end(std::string_view bytes) override;
  void finish(bool in_record) const override;

 private:
  enum class State : std::uint8_t { kUnquoted, kQuoted, kAfterQuote, kAfterQuoteAndSpace };

  // Each returns where to go on.
  std::size_t skip_unquoted(std::string_view bytes, std::size_t at);
  std::size_t skip_quoted(std::string_view bytes, std::size_t at);
  std::size_t take_after_quote(char byte, std::size_t at);
  [[nodiscard]] LostFraming unclosed_quote() const;

  CsvDialect dialect_;
  std::size_t to_skip_;
  State state_ = State::kUnquoted;
  bool at_cell_start_ = true;
  bool spans_lines_ = false;
};

// How to mend a stray quote in this dialect.
std::string_view quoting_advice(const CsvDialect& dialect);

}  // namespace tokenmill
