#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/staged_file.h"

namespace tokenmill {

// A task doesn't know how many lines came before it, so it keeps its rejects in a draft, each with
// its line in the range, and they are numbered for good at the end.
void append_to_draft(const Reject& reject, std::uint64_t input, std::uint64_t line,
                     StagedFile& draft);
void copy_from_draft(Storage& storage, const std::filesystem::path& draft,
                     const std::vector<std::string>& names, std::uint64_t line_offset,
                     StagedFile& rejects);

}  // namespace tokenmill
