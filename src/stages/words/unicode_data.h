#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "unicode/properties.h"

// Characters as utf8proc knows them. A step that uses these records folding_library().

namespace tokenmill {

using CodeRanges = std::initializer_list<unicode::Range>;  // In rising order.

inline bool is_in(char32_t code, CodeRanges ranges) {
  const auto* const found = std::ranges::lower_bound(ranges, code, {}, &unicode::Range::last);
  return found != ranges.end() && found->first <= code;
}

// Such as "Lu".
inline std::string_view category_of(char32_t code) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(code));
}

// The one format character that ends a word.
inline constexpr char32_t kZeroWidthSpace = 0x200B;

// Such as the soft hyphen, joiners, direction marks and variation selectors.
inline bool is_invisible(char32_t code) {
  return is_in(code, {{0x180B, 0x180F}, {0xFE00, 0xFE0F}, {0xE0100, 0xE01EF}}) ||
         (code != kZeroWidthSpace && category_of(code) == "Cf");
}

// Calls `use` with each part of the character's decomposition, under more of utf8proc's `options`.
template <typename Use>
void each_decomposed(char32_t code, int options, Use use) {
  std::array<utf8proc_int32_t, 18> parts{};  // U+FDFA has the most.
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      static_cast<utf8proc_int32_t>(code), parts.data(), std::ssize(parts),
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | options), nullptr);
  if (count < 0 || count > std::ssize(parts)) {
    use(code);
    return;
  }
  std::for_each_n(parts.begin(), count,
                  [&use](utf8proc_int32_t part) { use(static_cast<char32_t>(part)); });
}

}  // namespace tokenmill
