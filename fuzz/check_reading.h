#pragma once

#include <algorithm>
#include <string_view>

#include "base/utf8.h"
#include "fuzz.h"
#include "reading.h"

namespace tokenmill {

// The input picks its own batch size, and a record limit that it can reach.
inline void check_reading(std::string_view input, ReadOptions options) {
  options.id_field = "id";
  options.domain_field = "meta.set";
  options.all_fields = true;
  if (input.size() % 2 == 1) options.max_record_bytes = 48;
  const Reading whole = read_all(input, options);
  options.batch_bytes = 1 + (input.size() % 7);
  require(read_all(input, options) == whole, "the batch size has no effect");
  require(std::ranges::all_of(whole.rows, utf8::is_valid), "texts are UTF-8");
  require(whole.domains.size() == whole.rows.size(), "each row has a domain");
  require(whole.records.size() == whole.rows.size(), "each row has a record");
  ReadOptions as_json;
  as_json.input_format = "json";
  for (std::size_t i = 0; i < whole.rows.size(); ++i) {
    const std::string text = whole.rows[i].substr(whole.rows[i].find(' '));
    require(utf8::is_valid(whole.records[i]) &&
                read_all(whole.records[i], as_json).rows == std::vector{'1' + text},
            "a record is JSON that holds the row's text");
  }
}

}  // namespace tokenmill
