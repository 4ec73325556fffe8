#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "base/arrow_abi.h"
#include "base/buffer.h"
#include "formats/shards/arrow_type.h"

// Reads Arrow arrays as JSON. Throws Error for an offset or an index that points outside them.

namespace tokenmill {

bool is_null(const ArrowType& type, const ArrowArray& array, std::int64_t index);

// Where a list's elements begin and end in its child.
std::pair<std::int64_t, std::int64_t> list_extent(const ArrowType& type, const ArrowArray& array,
                                                  std::int64_t index);

// Throws Error for a type that has no spelling.
void spell_value(const ArrowType& type, const ArrowArray& array, std::int64_t index,
                 Buffer<char>& json);

// Dictionaries are built anew for each row group, so the type has to carry their order, if any.
ArrowType with_categories(ArrowType type, const ArrowArray& array);

// A record batch's row as an object, with the wanted columns and the members of `other_fields`.
void spell_row(const ArrowType& columns, const ArrowArray& array, std::int64_t index,
               const std::function<bool(std::string_view)>& is_wanted, Buffer<char>& json);

}  // namespace tokenmill
