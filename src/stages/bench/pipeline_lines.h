#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "stages/stage.h"

// What `tokenmill bench pipeline` writes: a line of JSON a document in each of three files.

namespace tokenmill {

// A private value of --format, since the flags are what reaches every worker.
inline constexpr std::string_view kPipelineFormat = "bench-pipeline";

inline constexpr std::array<std::string_view, 3> kPipelineFiles{"normalized", "tokenized",
                                                                "formatted"};

// Follows tokenizing, which must be byte-level. It takes over Batch::records, so the run can't keep
// fields, deduplicate or shuffle.
StageSpec pipeline_lines_stage(const TokenizerModel& model);

// What that stage made for one of kPipelineFiles, from the kept rows from `begin` up to `end`.
inline std::string_view pipeline_lines(const Batch& batch, std::size_t file, std::size_t begin,
                                       std::size_t end) {
  const std::size_t first = file * batch.rows.size();
  return as_text(batch.records.slice(first + begin, first + end));
}

}  // namespace tokenmill
