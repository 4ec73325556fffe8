#pragma once

#include <string_view>

#include "formats/input_format.h"

namespace tokenmill {

// Names don't tell the layouts apart: many a .json file holds JSON Lines.
inline constexpr std::string_view kJsonExtensions = " .jsonl .json .ndjson .jl ";

struct JsonLayout {
  Evidence evidence = Evidence::kNone;  // That it is JSON at all.
  bool by_lines = true;                 // As against an array, or objects laid out any other way.
};

// Goes by a file's head, which may have broken records and stray lines.
JsonLayout json_layout(std::string_view head, std::string_view text_field);

}  // namespace tokenmill
