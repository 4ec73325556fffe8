#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/staged_file.h"
#include "engine/commit_record.h"

namespace tokenmill {

// A task doesn't know how many lines came before it, so it keeps its rejects in a draft, each with
// its line in the range, and they are numbered for good at the end.
void append_to_draft(const Reject& reject, std::uint64_t input, std::uint64_t line,
                     StagedFile& draft);
void copy_from_draft(const std::filesystem::path& draft, const std::vector<std::string>& names,
                     std::uint64_t line_offset, StagedFile& rejects);

// Throws Error if a whole file's tally has only bad records, or too many.
void check_rejects(const std::filesystem::path& file, const Tally& tally,
                   const PrepareOptions& options);

// Throws Error if a file has opened with so many bad records that reading on is a waste.
void check_leading_rejects(const std::filesystem::path& file, const Tally& tally,
                           const PrepareOptions& options);

// Under --strict. Whoever catches it knows what came before the task, and so the true line.
struct StrictFailure : Error {
  StrictFailure(const std::string& reason, std::uint64_t in_task, std::uint64_t in_input,
                std::uint64_t on_line)
      : Error(reason), task(in_task), input(in_input), line(on_line) {}

  std::uint64_t task;
  std::uint64_t input;
  std::uint64_t line;
};

}  // namespace tokenmill
