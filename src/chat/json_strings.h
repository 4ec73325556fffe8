#pragma once

#include <functional>
#include <string_view>

#include "chat/conversation.h"

namespace tokenmill {

// The content of a JSON string. Sets `*repaired` if it had a lone surrogate.
std::string_view decoded(std::string_view string, TextArena& arena, bool* repaired = nullptr);

using StringChange = std::function<std::string_view(std::string_view)>;

// Sound JSON with each string, keys included, replaced by what `change` makes of its content.
std::string_view with_strings_changed(std::string_view json, const StringChange& change,
                                      TextArena& arena);

// Sound JSON, less the members that are null.
std::string_view without_nulls(std::string_view json, TextArena& arena);

// How deeply its arrays and objects nest.
std::size_t depth_of(std::string_view json);

// Sound JSON with no space between its tokens, so equal values are equal bytes on one line.
void append_compact(std::string_view json, Buffer<char>& out);

}  // namespace tokenmill
