#pragma once

#include <string_view>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill::unicode {

// For each byte of to_nfc(text), the character of `text` that `tokenizers` aligns it with. A
// composed character has only the first of its parts. The ranges never go backwards.
void find_nfc_origins(std::string_view text, std::vector<ByteRange>& origins);

}  // namespace tokenmill::unicode
