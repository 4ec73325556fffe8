#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stages/curation.h"

namespace tokenmill::filters {

// Calls `add` with each line of a block list's files, trimmed and valid, unless it is blank or a
// comment. `add` returns what is wrong with the line, or null. Then records the files in `paths`.
// Throws Error for a file that is not text or has over 1% of wrong lines, or if no file has an
// entry.
void read_lists(Curation& curation, std::vector<std::string>& paths,
                const std::function<const char*(std::string_view)>& add);

}  // namespace tokenmill::filters
