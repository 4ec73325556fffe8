#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "base/staged_file.h"

// What the sinks do with their staged files.

namespace tokenmill {

// `token_bytes` is 2 or 4.
void append_tokens(std::span<const std::uint32_t> ids, unsigned token_bytes, StagedFile& file);

// Visits all that was appended, in pieces that split no number.
void read_back(StagedFile& file, const std::function<void(std::string_view)>& visit);

}  // namespace tokenmill
