#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tokenmill {

struct FoundInputs {
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> passed_over;  // Those in folders that are not data.
  std::vector<std::string> warnings;               // About files that were left out.
};

// Files, folders and globs in the order given; what each one stands for is sorted by bytes. Nothing
// inside `out` is taken from a folder or a glob. Throws Error if one of them gives no file.
FoundInputs find_inputs(const std::vector<std::string>& arguments,
                        const std::filesystem::path& out);

// Each file's path from the deepest folder that holds them all: distinct, and the same wherever
// that folder is.
std::vector<std::string> stored_names(const std::vector<std::filesystem::path>& files);

}  // namespace tokenmill
