#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/char_masks.h"
#include "tokenizer/split/pattern.h"

namespace tokenmill {

// Arrays with a bit for each byte of the text.
struct PieceBits {
  // Pieces start here: right, except from the anchor at or before a doubt up to the next anchor.
  std::uint64_t* starts;
  // Starts that hold whatever comes before or after them.
  std::uint64_t* anchors;
  // Spots that take more than shifts and logic to settle. They are rare in real text.
  std::uint64_t* doubts;
};

simd::MaskDetail detail_needed(const Pattern& pattern);

// Applies `pattern` to `blocks` masks. One more must follow them, and blanks must follow the text.
void apply_mask_rules(const Pattern& pattern, const simd::CharMasks* masks, std::size_t blocks,
                      PieceBits out);

}  // namespace tokenmill
