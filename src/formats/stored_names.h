#pragma once

#include <string>
#include <vector>

#include "formats/location.h"

namespace tokenmill {

// Each file's path from the deepest folder that holds them all: distinct, and the same wherever
// that folder is. URLs among local files stay whole.
std::vector<std::string> stored_names(const std::vector<Location>& files);

}  // namespace tokenmill
