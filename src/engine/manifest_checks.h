#pragma once

#include "engine/manifest.h"

namespace tokenmill {

// Whether its counts, sizes and files agree, and no name leads out of the folder. Readers rely on
// that. It looks at no file.
bool is_consistent(const Manifest& manifest);

}  // namespace tokenmill
