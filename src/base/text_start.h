#pragma once

#include <cstddef>
#include <string_view>

#include "base/utf8.h"

namespace tokenmill {

// The whole characters in the first `bytes` of valid UTF-8.
inline std::string_view start_of(std::string_view text, std::size_t bytes) {
  while (bytes < text.size() && utf8::is_continuation(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

}  // namespace tokenmill
