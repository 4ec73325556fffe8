#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_abi.h"
#include "base/buffer.h"
#include "formats/shards/arrow_type.h"
#include "formats/shards/token_columns.h"

namespace tokenmill {

// Builds an Arrow array of a given type from JSON values. Every byte of it is set.
class ArrowBuilder {
 public:
  // `type` must outlive it.
  explicit ArrowBuilder(const ArrowType& type);

  // Returns false, having added nothing, if the type doesn't hold that value.
  bool append(std::string_view json);

  // For a record batch: adds a row. Its tokens, if any, go in the first columns, and the members
  // that no column holds in the last. Throws Error if that is needed and is not `other_fields`.
  void append_row(TokenLists tokens, std::string_view object);

  // Whether a dictionary is close to having more values than its indices can number.
  [[nodiscard]] bool is_crowded() const;
  [[nodiscard]] std::size_t size() const { return valid_.size(); }

  // Gives up its content.
  void export_to(ArrowArray& array) &&;

 private:
  bool append_parts(std::string_view json);
  bool append_code(std::string_view json);
  bool append_to_child(std::size_t child, std::string_view json);
  // A null, or a zero where the type allows no null.
  void append_nothing();
  void end_value(bool valid);
  void truncate(std::size_t size);
  [[nodiscard]] std::uint64_t most_codes() const;
  [[nodiscard]] std::vector<Buffer<char>> take_buffers();

  const ArrowType* type_;
  std::vector<char> valid_;
  Buffer<char> data_;
  std::vector<std::uint64_t> offsets_{0};  // Of each value, in `data_` or in a list's child.
  std::vector<ArrowBuilder> children_;
  std::map<std::string, std::uint64_t, std::less<>> codes_;  // A dictionary's, by spelling.
};

}  // namespace tokenmill
