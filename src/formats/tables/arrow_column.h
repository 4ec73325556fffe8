#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_abi.h"
#include "base/buffer.h"
#include "formats/host.h"

namespace tokenmill {

// One column of record batches that share a schema, read as text.
class ArrowColumn {
 public:
  // Dots lead into structs, or are part of a name. A name in another case will do when the exact
  // one is missing, as in JSON.
  static std::optional<ArrowColumn> find(const ArrowSchema& table, std::string_view path);
  // The dotted paths of all columns but structs, those of strings first.
  static std::vector<std::string> list(const ArrowSchema& table);

  [[nodiscard]] const ColumnPath& path() const { return path_; }
  // Strings or bytes, in any layout; or nothing but nulls.
  [[nodiscard]] bool holds_text() const { return type_ <= Type::kNull; }
  // Whether append() can spell its values.
  [[nodiscard]] bool holds_scalars() const { return type_ != Type::kOther; }

  // Both throw Error if the array points outside its buffers.
  // Needs holds_text(). Nothing for a null.
  [[nodiscard]] std::optional<std::string_view> text(const ArrowArray& table,
                                                     std::int64_t row) const;
  // Appends nothing for a null.
  void append(const ArrowArray& table, std::int64_t row, Buffer<char>& out) const;

 private:
  enum class Type : std::uint8_t {
    kString,
    kLargeString,
    kView,
    kNull,
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kDate,
    kTimestamp,
    kUuid,
    kOther
  };
  struct Cell {
    const ArrowArray* array = nullptr;  // Null for a null.
    std::int64_t index = 0;             // In its buffers.
  };

  static Type type_of(std::string_view format);
  bool descend(const ArrowSchema& parent, std::string_view rest, bool exact);
  void take_type(const ArrowSchema& column);
  [[nodiscard]] Cell locate(const ArrowArray& table, std::int64_t row) const;
  [[nodiscard]] std::string_view string_in(const Cell& cell) const;
  [[nodiscard]] std::string spelled(const Cell& cell) const;

  ColumnPath path_;
  std::vector<std::int64_t> children_;  // The same path, by number.
  char index_format_ = 0;               // Of a dictionary's indices.
  std::string format_;                  // Of the values.
  Type type_ = Type::kOther;
};

}  // namespace tokenmill
