#pragma once

#include <vector>

#include "engine/job.h"
#include "engine/ledger.h"
#include "engine/manifest.h"
#include "engine/prepare.h"

namespace tokenmill {

// What the manifest says of a planned job before any task has run.
Manifest manifest_before_work(const Job& job, const EngineParts& parts);

// Fills in the rest of the manifest, and writes the tokenizer's files.
void publish(const Job& job, const Ledger& ledger, std::vector<ManifestShard> shards,
             std::vector<FileSummary> logs, Manifest& manifest);

}  // namespace tokenmill
