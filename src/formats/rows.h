#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/batch.h"
#include "base/utf8.h"

namespace tokenmill {

// How much of an overlong record is kept, to recognize it by.
inline constexpr std::size_t kOverlongSample = 1024;

// Ends a row with the `size` bytes that were written past the column's end. Returns whether they
// took a repair.
inline bool end_value(Column<char>& column, std::size_t size, bool known_valid) {
  const std::string_view value(column.values.end(), size);
  const bool valid = known_valid || utf8::is_valid(value);
  if (valid) {
    column.values.set_end(value.data() + size);
  } else {
    column.values.append(utf8::repaired(value));
  }
  column.end_row();
  return !valid;
}

// The same for a value that was appended, from `start` on.
inline bool end_appended(Column<char>& column, std::size_t start, bool known_valid) {
  const std::size_t size = column.values.size() - start;
  column.values.resize(start);
  return end_value(column, size, known_valid);
}

// Ends a row with a copy of `value`. Returns whether it took a repair.
inline bool add_value(Column<char>& column, std::string_view value, bool known_valid) {
  std::ranges::copy(value, column.values.room_for(value.size()));
  return end_value(column, value.size(), known_valid);
}

inline Reject& add_reject(Batch& batch, std::uint64_t line, std::string_view record,
                          std::string reason) {
  Reject& reject = batch.rejects.emplace_back();
  reject.line = line;
  reject.rows_before = batch.rows.size();
  reject.record = record;
  reject.reason = std::move(reason);
  return reject;
}

inline Reject& reject_overlong(Batch& batch, std::uint64_t line, std::string_view sample,
                               std::size_t limit) {
  Reject& reject =
      add_reject(batch, line, sample,
                 "the record is over the limit of " + std::to_string(limit >> 20) + " MB");
  reject.truncated = true;
  return reject;
}

}  // namespace tokenmill
