#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/huge_array.h"
#include "engine/dedup/bucket_file.h"
#include "engine/dedup/key_files.h"
#include "engine/job.h"
#include "engine/scheduler.h"

namespace tokenmill {

// Writes what a signing task has in place of shards: a spool of its batches, and their hashes.
class SignedPartWriter {
 public:
  SignedPartWriter(const Job& job, const std::string& name, Meters& meters);

  // The parcel has been through pack_batch(), and follows `lines_before` lines of a range that
  // starts at `range_line` in the task. Rows from `end_row` on are past a limit, and have no say.
  void write(const Parcel& parcel, std::size_t end_row, std::uint64_t range_line,
             std::uint64_t lines_before);
  // Depends on the batches and the memory. Where signed parts end has no say in the output.
  [[nodiscard]] bool is_full() const;
  // Once this returns, the files are on disk under their names.
  std::vector<ManifestShard> commit();

 private:
  // Holds as many keys as `memory` allows, and writes them as a run.
  class Keys {
   public:
    Keys(const Job& job, const std::string& part, KeyFile kind, std::uint64_t memory);

    void add(std::span<const std::uint64_t> hashes, Place place);
    [[nodiscard]] std::uint64_t runs() const { return runs_; }
    void commit(std::vector<ManifestShard>& listings);

   private:
    void end_run();

    BucketWriter writer_;
    std::size_t words_;
    std::size_t most_held_;
    HugeArray<std::uint64_t> held_;
    HugeArray<std::uint64_t> ordered_;
    std::size_t count_ = 0;  // Of words.
    std::uint64_t runs_ = 0;
  };

  const Job* job_;
  Meters* meters_;
  std::filesystem::path spool_path_;
  std::optional<StagedFile> spool_;
  Keys exact_;
  Keys bands_;
  Keys paragraphs_;
  std::uint64_t blocks_ = 0;
  std::uint64_t rows_ = 0;
  std::uint64_t text_bytes_ = 0;
};

}  // namespace tokenmill
