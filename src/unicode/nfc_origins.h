#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tokenmill::unicode {

// For each byte of to_nfc(text), and for its end, the offset in `text` that it came from. The
// offsets never decrease.
void find_nfc_origins(std::string_view text, std::vector<std::uint32_t>& origins);

}  // namespace tokenmill::unicode
