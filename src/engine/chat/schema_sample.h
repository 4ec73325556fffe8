#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/source.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

// The name of each file's schema, or none at all if they are plain text, as the first one with
// records decides. A file with the fields of an earlier one has its schema. Throws Error if a file
// is ambiguous, or for another task than those before it.
std::vector<std::string> schemas_of_files(std::span<const Location> files,
                                          const PrepareOptions& options, const ReadOptions& reading,
                                          const std::function<void()>& tick,
                                          const std::function<void(const std::string&)>& warn);

// The same for the Python object that is the run's input.
std::vector<std::string> schema_of_given(const Location& given, const PrepareOptions& options,
                                         Host& host,
                                         const std::function<void(const std::string&)>& warn);

}  // namespace tokenmill
