#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace tokenmill {

inline constexpr std::size_t kNotFound = std::string_view::npos;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kWhiteSpace = " \t\r\n";

constexpr bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

constexpr char lower_case(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte | 0x20) : byte;
}

inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& byte : lowered) byte = lower_case(byte);
  return lowered;
}

inline bool is_blank(std::string_view text) {
  return text.find_first_not_of(kWhiteSpace) == kNotFound;
}

inline std::string_view trimmed_right(std::string_view text, std::string_view set = kWhiteSpace) {
  return text.substr(0, text.find_last_not_of(set) + 1);
}

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
  return trimmed_right(text);
}

// As find_first_of, at memchr's speed. The windows keep a byte that never comes from being sought
// through the whole text on every call.
inline std::size_t find_any(std::string_view text, std::string_view set, std::size_t from) {
  constexpr std::size_t kWindow = 512;
  for (; from < text.size(); from += kWindow) {
    const std::string_view window = text.substr(from, kWindow);
    std::string_view before = window;
    for (const char byte : set) before = before.substr(0, before.find(byte));
    if (before.size() < window.size()) return from + before.size();
  }
  return kNotFound;
}

}  // namespace tokenmill
