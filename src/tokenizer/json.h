#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "tokenmill/tokenizer.h"

// Reading tokenizer files. A value of the wrong type throws simdjson::simdjson_error.
namespace tokenmill::json {

using Value = simdjson::dom::element;

// Absent and null are alike, as they are to `tokenizers`.
inline std::optional<Value> member(Value object, std::string_view key) {
  Value value;
  if (object[key].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

inline std::string_view text(Value object, std::string_view key) {
  return object[key].get_string().value();
}

inline bool flag(Value object, std::string_view key, bool otherwise = false) {
  const auto value = member(object, key);
  return value ? value->get_bool().value() : otherwise;
}

inline simdjson::dom::array items(Value object, std::string_view key) {
  return object[key].get_array().value();
}

}  // namespace tokenmill::json
