#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tokenmill {

inline constexpr std::size_t kHeadBytes = std::size_t{32} << 10;

// Given the first kHeadBytes of a file's content: what it is instead, and what to do about that.
// Empty if it is JSON Lines, even with some broken lines.
std::string why_not_jsonl(std::string_view head);

}  // namespace tokenmill
