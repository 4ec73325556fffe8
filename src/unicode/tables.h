#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "unicode/properties.h"

// The generated tables, each sorted by its first field. For this folder only.
namespace tokenmill::unicode::tables {

struct NamedRanges {
  std::string_view name;
  std::span<const Range> ranges;
};

struct CombiningClass {
  char32_t code;
  std::uint8_t value;
};

// Canonical and complete; zeros follow the last part.
struct Decomposition {
  char32_t code;
  std::array<char32_t, 4> parts;
};

struct Composition {
  char32_t first;
  char32_t second;
  char32_t composed;
};

// A row for each part that `code` becomes.
struct Mapping {
  char32_t code;
  char32_t part;
};

inline bool contains(std::span<const Range> ranges, char32_t code) {
  const auto found = std::ranges::lower_bound(ranges, code, {}, &Range::last);
  return found != ranges.end() && found->first <= code;
}

// Returns whether there are any.
inline bool append_parts(std::span<const Mapping> rows, char32_t code, std::u32string& out) {
  const std::size_t before = out.size();
  for (auto row = std::ranges::lower_bound(rows, code, {}, &Mapping::code);
       row != rows.end() && row->code == code; ++row) {
    out += row->part;
  }
  return out.size() != before;
}

#include "unicode/tables_generated.inc"

}  // namespace tokenmill::unicode::tables
