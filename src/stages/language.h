#pragma once

#include <string_view>

namespace tokenmill {

// The code of the language that most of the text is in, or "unknown". The code lives for ever.
// Any thread may call it.
std::string_view language_of(std::string_view valid_utf8);

}  // namespace tokenmill
