#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "formats/shards/token_columns.h"

namespace tokenmill {

// What a format of records writes for each document.
struct RecordShape {
  TokenColumns tokens{};
  bool all_fields = false;
  std::vector<std::string> fields;  // Otherwise these. Each is written under its whole dotted path.
  std::string text_field;           // Where Batch::text belongs. Empty if the batches have none.

  [[nodiscard]] bool has_fields() const { return all_fields || !fields.empty(); }
  [[nodiscard]] bool writes_text() const;
};

// The fields to write for a row, as a JSON object on one line. Those that the row lacks are left
// out. Valid until this thread's next call, and no longer than the batch.
std::string_view fields_of(const Batch& batch, std::size_t row, const RecordShape& shape);

// The row as it was read, as a JSON object that has at least these fields; all, if none is named.
// Valid as the result of fields_of() is.
std::string_view record_with(const std::vector<std::string>& fields, const Batch& batch,
                             std::size_t row);

}  // namespace tokenmill
