#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/commit_record.h"
#include "engine/job.h"

namespace tokenmill {

struct LedgerPart {
  std::string name;
  CommitRecord record;  // Less its tallies.
  // The lines of its input before the task began. Not 0 only for a later piece of a file.
  std::uint64_t line_offset = 0;
};

// What some finished tasks did, put together from their commit records alone.
struct Ledger {
  std::vector<LedgerPart> parts;
  std::vector<Tally> inputs;
  Tally total;
};

// Of a task that is known to be finished.
std::vector<CommitRecord> read_records(const Job& job, const Task& task);

// Covers a phase's first tasks, or those up to the one where a limit was reached.
Ledger read_ledger(const Job& job, std::span<const Task> tasks);

std::vector<ManifestShard> shards_in(const Ledger& ledger);

}  // namespace tokenmill
