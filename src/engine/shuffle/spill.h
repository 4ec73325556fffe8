#pragma once

#include <cstdint>
#include <memory>

#include "engine/job.h"
#include "engine/part_writer.h"
#include "engine/shuffle/spill_record.h"

// The first half of --shuffle, which is an external sort by a random key. In place of shards, each
// part of a task writes a spill: runs of documents in key order, as long as --memory allows. The
// keys are cut into equal buckets, each of which a task of the second half merges from all runs.
//
// After its runs a spill has, for each bucket and then for the end, where that starts in each run
// (u64); and last the number of runs (u64).

namespace tokenmill {

// Goes by the plan and the recipe alone.
std::uint64_t shuffle_buckets(const Job& job);

SpillColumns spill_columns(const Job& job);

// What one worker may hold, leaving half of --memory to all else.
std::uint64_t shuffle_memory(const Job& job);

// Its commit() gives one "shard" with no split, or none if the part has no document.
std::unique_ptr<PartWriter> spill_writer(const Job& job, std::uint64_t task, std::uint64_t part,
                                         Meters& meters);

}  // namespace tokenmill
