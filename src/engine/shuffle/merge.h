#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/ledger.h"
#include "engine/scheduler.h"
#include "engine/shuffle/bucket_reader.h"

namespace tokenmill {

// The second half of --shuffle: a task for each bucket writes its shards, in parts that are
// committed and kept like those of the first.
class ShuffleMerge {
 public:
  // What was merged from other parts, or from fewer, is not kept.
  ShuffleMerge(const Job& job, const std::vector<LedgerPart>& parts);

  [[nodiscard]] std::uint64_t spilled_bytes() const;
  // The shards that are done, in order. Adds their files and commit records to `files`.
  std::vector<ManifestShard> kept_shards(std::set<std::filesystem::path>& files) const;
  // For some of the buckets. Refers to this and to `meters`.
  [[nodiscard]] Work work(std::uint64_t first, std::uint64_t count, Meters& meters,
                          std::function<void()> tick) const;
  // Once the work is done. Throws Error unless they have every document.
  [[nodiscard]] std::vector<ManifestShard> shards() const;

 private:
  class BucketRun;

  [[nodiscard]] std::vector<CommitRecord> kept_records(std::uint64_t bucket) const;

  const Job* job_;
  std::vector<Spill> spills_;
  std::uint64_t documents_ = 0;
  std::string basis_;
};

}  // namespace tokenmill
