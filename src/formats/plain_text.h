#pragma once

#include <string_view>

#include "formats/input_format.h"

namespace tokenmill {

// What any text is taken for when no other format fits.
extern const InputFormat kTextFormat;

// Throws UsageError unless it is a value of --text-split.
void check_text_split(std::string_view option);

}  // namespace tokenmill
