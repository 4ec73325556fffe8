#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "formats/shards/arrow_type.h"

// Between JSON and the bytes of one Arrow value that has no children. A boolean is one byte.

namespace tokenmill {

// parse_scalar() gets the same bytes back, unless they are a string that isn't UTF-8.
void spell_scalar(const ArrowType& type, std::string_view stored, Buffer<char>& json);

// Appends the bytes. If the type doesn't hold that value, returns false, and `stored` may have
// grown.
bool parse_scalar(const ArrowType& type, std::string_view json, Buffer<char>& stored);

// Of 1, 2, 4 or 8 bytes.
std::uint64_t unsigned_value(std::string_view stored);

}  // namespace tokenmill
