#pragma once

#include <array>
#include <cstdint>
#include <span>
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

#include "unicode/tables_generated.inc"

}  // namespace tokenmill::unicode::tables
