#pragma once

#include "formats/input_format.h"

namespace tokenmill {

// Arrays of objects, and objects that span or share lines.
extern const InputFormat kJsonFormat;

}  // namespace tokenmill
