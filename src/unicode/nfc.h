#pragma once

#include <string>
#include <string_view>

namespace tokenmill::unicode {

// Valid UTF-8 in Normalization Form C: `text` itself if it passes the quick check, or else a view
// of `scratch`.
std::string_view to_nfc(std::string_view text, std::string& scratch);

}  // namespace tokenmill::unicode
