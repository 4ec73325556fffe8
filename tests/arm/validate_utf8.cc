// The one function of simdjson that the tested code calls, since there is no Arm build of it here.

#include <array>
#include <string_view>

#include "base/utf8.h"

namespace simdjson {

// A character is valid if it is in range, and encodes to the bytes that it was decoded from.
bool validate_utf8(const char* text, std::size_t size) noexcept {
  namespace utf8 = tokenmill::utf8;
  for (std::string_view rest(text, size); !rest.empty();) {
    if (utf8::is_continuation(rest[0]) || utf8::length(rest[0]) > rest.size()) return false;
    const char32_t code = utf8::decode(rest.data()).code;
    if (code >= utf8::kCodePoints || (code >= 0xD800 && code <= 0xDFFF)) return false;
    std::array<char, 4> bytes{};
    const std::string_view again(bytes.data(), utf8::encode(code, bytes.data()));
    if (!rest.starts_with(again)) return false;
    rest.remove_prefix(again.size());
  }
  return true;
}

}  // namespace simdjson
