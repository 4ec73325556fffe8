#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/prepare.h"
#include "formats/inputs.h"

namespace tokenmill {

struct PlannedInputs {
  std::vector<std::filesystem::path> local_files;  // Which the run must not replace.
  std::vector<std::filesystem::path> passed_over;
};

// Finds and examines every input, so that a wrong one fails the run at its start, not hours in.
// Completes the job, and fills in its plan, names, stamps, skipped inputs and shard format, and
// their libraries. Both callbacks must be set. With `for_each`, inputs are looked at through it.
PlannedInputs plan_inputs(const std::vector<std::string>& arguments,
                          const std::filesystem::path& out, const EngineParts& parts,
                          const PrepareCallbacks& callbacks, Job& job,
                          const ForEach& for_each = {});

// A remote file's sample. It stands in for the blocks that are sampled from a local file, each of
// which would be a request.
std::string checksum_of_head(Stored& stored);

// The first input that can be read only once, or null.
const InputFile* first_read_once(const Plan& plan);

// A file that is being written to must neither pass for whole nor be taken for corrupt.
void check_unchanged(const Job& job, std::uint64_t input);

}  // namespace tokenmill
