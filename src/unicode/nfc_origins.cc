#include "unicode/nfc_origins.h"

#include <array>

#include "base/utf8.h"
#include "unicode/nfc.h"

namespace tokenmill::unicode {

// Nothing combines with the ASCII character after it, so a text can be normalized in runs that
// start at one.
void find_nfc_origins(std::string_view text, std::vector<ByteRange>& origins) {
  origins.clear();
  std::vector<NfcChar> normal;
  for (std::uint32_t at = 0, end = 0; at < text.size(); at = end) {
    do {
      ++end;
    } while (end < text.size() && !utf8::is_ascii(text[end]));
    ByteRange origin{at, at + utf8::length(text[at])};
    if (origin.end == end && utf8::is_ascii(text[at])) {
      origins.push_back(origin);
      continue;
    }
    nfc_chars(text.substr(at, end - at), normal);
    for (const auto [code, replaced] : normal) {
      // One that replaces none belongs with the last that was replaced.
      ByteRange own = origin;
      for (unsigned i = 0; i < replaced; ++i, at = origin.end) {
        origin = {at, at + utf8::length(text[at])};
        if (i == 0) own = origin;
      }
      std::array<char, 4> bytes{};
      origins.insert(origins.end(), utf8::encode(code, bytes.data()) - bytes.data(), own);
    }
  }
}

}  // namespace tokenmill::unicode
