#pragma once

#include <string_view>

#include "formats/input_format.h"

namespace tokenmill {

// Throws UsageError unless it is a value of --input-format.
const InputFormat& format_named(std::string_view name);

// The format whose signature the head has before any decoding, if it is one that takes its bytes as
// they are. Otherwise null.
const InputFormat* detect_undecoded(const Head& head, const ReadOptions& options);

// The format that --input-format names, or else the one that the content and the file's name point
// to. Throws Error for a binary file.
const InputFormat& detect_format(const Head& head, const ReadOptions& options);

}  // namespace tokenmill
