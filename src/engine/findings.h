#pragma once

#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/ledger.h"

// What the user is told about the inputs once they have all been read.

namespace tokenmill {

// For a ledger with no document.
Error no_documents(const Job& job, const Ledger& ledger);

// What became of records that gave no document, and where to look.
std::string fates(const Job& job, const Counts& counts);

struct Finding {
  std::string subject;  // The same for two that differ only in their counts.
  std::string text;
};

// The reasons for dropping or shortening that hint at a wrong option.
std::vector<Finding> findings_in(const Job& job, const Counts& counts);

// About all that was left out, set aside or repaired.
std::vector<std::string> warnings_about(const Job& job, const Ledger& ledger,
                                        const std::vector<ManifestShard>& shards);

// "1 shard", "2 shards"
std::string counted(std::uint64_t count, const std::string& noun);

}  // namespace tokenmill
