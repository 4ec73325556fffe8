#pragma once

#include <string>
#include <string_view>

namespace tokenmill {

// Appends what write(char*) writes, `most` bytes at most. It returns their end, or null to fail.
template <typename Write>
bool append_written(std::size_t most, std::string& out, Write write) {
  const std::size_t before = out.size();
  out.resize(before + most);
  const char* const end = write(&out[before]);
  out.resize(end != nullptr ? end - out.data() : before);
  return end != nullptr;
}

// `from` must not be empty.
inline void append_replaced(std::string_view text, std::string_view from, std::string_view to,
                            std::string& out) {
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  out += text;
}

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  append_replaced(text, from, to, out);
  return out;
}

}  // namespace tokenmill
