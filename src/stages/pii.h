#pragma once

#include <string_view>

#include "base/buffer.h"

namespace tokenmill {

// Appends valid UTF-8 with its e-mail addresses and public IP addresses replaced by ones that are
// reserved for examples. Returns whether it replaced any.
bool append_masked(std::string_view text, Buffer<char>& out);

}  // namespace tokenmill
