#pragma once

#include <cstddef>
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

// Makes a call for each number below a count, maybe several at once. Throws what the one with the
// lowest number threw.
using ForEach = std::function<void(std::size_t, const std::function<void(std::size_t)>&)>;

// Files, folders, globs, URLs and `-` in the order given; what each one stands for is sorted by
// bytes. Nothing inside `out` is taken from a folder or a glob. Throws Error if one of them gives
// no file.
// With `for_each`, URLs that follow one another are listed through it.
FoundInputs find_inputs(const std::vector<std::string>& arguments, const std::filesystem::path& out,
                        Host* host, const std::function<void()>& tick,
                        const ForEach& for_each = {});

}  // namespace tokenmill
