#pragma once

#include <cstddef>
#include <string_view>

#include "stages/filters/characters.h"

// Where a run of characters with no space in it is cut into words, after the behaviour of spaCy's
// English tokenizer. The sizes are in bytes, and 0 means that there is none.

namespace tokenmill::filters {

// The word that comes off the front or the back of a `chunk`, which is not empty.
std::size_t leading_word(std::string_view chunk, const Traits& traits);
std::size_t trailing_word(std::string_view chunk, const Traits& traits);

// The word that starts at `at`, which is not 0, and splits what is left of the chunk.
std::size_t inner_word(std::string_view chunk, std::size_t at, const Traits& traits);

// A URL, a host name or an e-mail address, which no inner word splits.
bool is_address(std::string_view chunk, const Traits& traits);

}  // namespace tokenmill::filters
