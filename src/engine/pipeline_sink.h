#pragma once

#include "engine/shard_format.h"

namespace tokenmill {

// Throws UsageError for what kPipelineFormat can't be used with.
void check_pipeline_options(const PrepareOptions& options, unsigned token_bytes);

// Its sinks store what pipeline_lines_stage() made, as STEM.normalized.jsonl and so on.
ShardFormat pipeline_format();

}  // namespace tokenmill
