#pragma once

#include <string_view>

#include "base/utf8.h"

namespace tokenmill {

// As str.isspace().
inline bool is_python_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

// As str.strip(), and so as jinja2's `trim`. `text` is valid UTF-8.
inline std::string_view stripped(std::string_view text) {
  while (!text.empty() && is_python_space(utf8::decode(text.data()).code)) {
    text.remove_prefix(utf8::length(text[0]));
  }
  while (!text.empty()) {
    const utf8::Char last = utf8::decode_before(text.data() + text.size());
    if (!is_python_space(last.code)) break;
    text.remove_suffix(last.length);
  }
  return text;
}

}  // namespace tokenmill
