#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tokenmill::unicode {

// Valid UTF-8 in Normalization Form C: `text` itself if it passes the quick check, or else a view
// of `scratch`.
std::string_view to_nfc(std::string_view text, std::string& scratch);

struct NfcChar {
  char32_t code;
  unsigned replaced;  // How many characters of the text it stands for. Their sum is the text's.
};

// The same as characters, and with no quick check.
void nfc_chars(std::string_view text, std::vector<NfcChar>& chars);

}  // namespace tokenmill::unicode
