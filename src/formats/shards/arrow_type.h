#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_abi.h"

namespace tokenmill {

// An Arrow field: what an ArrowSchema says, owned, with its format string understood.
struct ArrowType {
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kSigned,  // Times of day and durations too.
    kUnsigned,
    kFloat,
    kDecimal,
    kDate,
    kTimestamp,
    kFixedBinary,
    kBinary,
    kString,
    kJson,      // A string that spells a value which has no one type.
    kOverflow,  // The same for the column `other_fields`.
    kList,      // Maps too.
    kFixedList,
    kStruct,
    kDictionary,
    kUnsupported,
  };
  static constexpr std::int64_t kOrdered = 1;
  static constexpr std::int64_t kNullable = 2;

  std::string format;
  std::string name;
  std::string metadata;  // As the interface encodes it.
  std::int64_t flags = kNullable;
  std::vector<ArrowType> children;      // A dictionary's one child is the type of its values.
  std::vector<std::string> categories;  // An ordered dictionary's first values, as JSON.

  Kind kind = Kind::kUnsupported;
  std::size_t width = 0;  // The bytes of a value, offset or index, or a fixed list's length.
  int scale = 0;          // A decimal's or a timestamp's digits after the point.
  bool is_view = false;

  static ArrowType of(std::string_view format, std::string_view name);
  static ArrowType json(std::string_view name);
  static ArrowType overflow();
  static ArrowType from(const ArrowSchema& schema);
  void export_to(ArrowSchema& schema) const;

  [[nodiscard]] std::string checksum() const;

  // What its values are, through any dictionary.
  [[nodiscard]] const ArrowType& plain() const {
    return kind == Kind::kDictionary ? children[0].plain() : *this;
  }
  // The child's number, or children.size(). The search starts at `likely`.
  [[nodiscard]] std::size_t child_named(std::string_view wanted, std::size_t likely = 0) const;

  bool operator==(const ArrowType&) const = default;
};

inline constexpr std::string_view kOverflowColumn = "other_fields";

}  // namespace tokenmill
