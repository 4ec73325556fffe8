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
  if (input.size() % 2 == 1) options.max_record_bytes = 48;
  const Reading whole = read_all(input, options);
  options.batch_bytes = 1 + (input.size() % 7);
  require(read_all(input, options) == whole, "the batch size has no effect");
  require(std::ranges::all_of(whole.rows, utf8::is_valid), "texts are UTF-8");
}

}  // namespace tokenmill
