#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/dedup/workspace.h"
#include "engine/job.h"

// How one task hands records to many, each of which reads and checks only its own buckets. The file
// has runs of records in bucket order. Then, for each bucket and for the end, it has a mark in each
// run: how many records come before, and a running sum of their hashes.

namespace tokenmill {

// A committed file in .unfinished/. With no items, there is no file.
struct WorkFile {
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;

  // The one with that extension among those that commit_work_file() has listed.
  static WorkFile in(const Job& job, const CommitRecord& record, std::string_view extension);
};

void commit_work_file(const Job& job, StagedFile& file, std::uint64_t items,
                      std::vector<ManifestShard>& listings);

class BucketWriter {
 public:
  BucketWriter(const Job& job, const std::string& file_name, std::size_t words,
               std::uint64_t buckets);

  // Any number of whole records. A bucket below the one before begins a new run.
  void add(std::uint64_t bucket, std::span<const std::uint64_t> records);
  void commit(std::vector<ManifestShard>& listings);

 private:
  void mark_up_to(std::uint64_t bucket);

  const Job* job_;
  std::filesystem::path path_;
  std::size_t words_;
  std::uint64_t buckets_;
  std::uint64_t salt_;
  std::optional<StagedFile> file_;
  Record<2> now_{};
  std::vector<Record<2>> marks_;   // By run, and then by bucket.
  std::uint64_t next_bucket_ = 0;  // The first with no mark in this run.
};

// The buckets from `begin` up to `end`, of `all`.
struct Buckets {
  std::uint64_t begin = 0;
  std::uint64_t end = 1;
  std::uint64_t all = 1;
};

// Calls `take` with whole records. Damage is found only after it has had some of them.
void read_buckets(const Job& job, const WorkFile& file, std::size_t words, Buckets buckets,
                  const std::function<void(std::string_view)>& take);

}  // namespace tokenmill
