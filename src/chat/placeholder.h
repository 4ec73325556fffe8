#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tokenmill {

// What stands for a message's content while a template is studied: the stem, the message's number,
// and a letter. It has nothing that a template would escape, trim or change the case of.
inline constexpr std::string_view kPlaceholderStem = "zq7slot";
inline constexpr char kAsItIs = 'a';
inline constexpr char kTrimmed = 't';  // Only a symbolic rendering says so.

inline std::string placeholder(std::size_t message) {
  return std::string(kPlaceholderStem) + std::to_string(message) + kAsItIs;
}

}  // namespace tokenmill
