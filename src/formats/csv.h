#pragma once

#include "formats/input_format.h"

namespace tokenmill {

// Tables with a header. The first finds the separator itself; the others are only ever asked for.
extern const InputFormat kCsvFormat;
extern const InputFormat kTsvFormat;
extern const InputFormat kUnquotedTsvFormat;

}  // namespace tokenmill
