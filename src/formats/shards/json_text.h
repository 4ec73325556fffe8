#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/buffer.h"

// JSON values as they are spelled, which is how fields travel from any input to any format: nothing
// is lost by parsing it. All but is_json() take sound JSON, with no space around it.

namespace tokenmill {

// Valid UTF-8 that the JSON parser takes as a record's member, with no space around it.
bool is_json(std::string_view value);

// Steps through an object's members or an array's elements.
class JsonItems {
 public:
  explicit JsonItems(std::string_view container) : text_(container) {}

  bool next();
  [[nodiscard]] std::string_view value() const { return value_; }
  // These two are a member's. The name is decoded, and valid until next().
  [[nodiscard]] std::string_view key() const { return key_; }
  std::string_view name();

 private:
  std::string_view take_value();

  std::string_view text_;
  std::size_t at_ = 1;
  std::string_view key_;
  std::string_view value_;
  Buffer<char> name_;
};

// Appends a string's content. Returns false if a lone surrogate had to be replaced.
bool append_decoded(std::string_view string, Buffer<char>& out);

// Adds a member to the object that is open at the end of `out`. `key` has its quotes.
void append_member(std::string_view key, std::string_view value, Buffer<char>& out);
// The same up to the value, given the name.
void begin_member(std::string_view name, Buffer<char>& out);

bool has_member(std::string_view object, std::string_view name);

// Whether the dotted `path` is `name` or leads through it, in any case.
bool starts_path(std::string_view name, std::string_view path);

// The value at a dotted path, found as the parsers find the text. Empty if there is none.
std::string_view find_field(std::string_view object, std::string_view path);

}  // namespace tokenmill
