#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/location.h"

namespace tokenmill {

struct FoundInputs {
  std::vector<Location> files;
  std::vector<std::filesystem::path> passed_over;  // Those in folders that are not data.
  std::vector<std::string> warnings;               // About files that were left out.
};

// Files, folders, globs, URLs and `-` in the order given; what each one stands for is sorted by
// bytes. Nothing inside `out` is taken from a folder or a glob. Throws Error if one of them gives
// no file.
FoundInputs find_inputs(const std::vector<std::string>& arguments, const std::filesystem::path& out,
                        Host* host, const std::function<void()>& tick);

// Each file's path from the deepest folder that holds them all: distinct, and the same wherever
// that folder is. URLs among local files stay whole.
std::vector<std::string> stored_names(const std::vector<Location>& files);

}  // namespace tokenmill
