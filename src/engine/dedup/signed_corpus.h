#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/dedup/bucket_file.h"
#include "engine/job.h"

namespace tokenmill {

// What the signing tasks left, put together from their commit records alone. Here, lines are
// numbered through all ranges, as a Place does through those of one task.
class SignedCorpus {
 public:
  struct Part {
    std::uint64_t task_line = 0;  // Where its task starts.
    WorkFile spool;               // Its items are blocks.
  };

  // Each has a file for every part.
  struct Keys {
    std::vector<WorkFile> exact;
    std::vector<WorkFile> bands;
    std::vector<WorkFile> paragraphs;
  };

  struct SignedRange {
    std::uint64_t first_line = 0;
    std::uint64_t input = 0;
    std::uint64_t line_in_input = 0;
    std::uint64_t lines = 0;
    std::uint64_t records = 0;
  };

  // Call it with all the records of each task, in order, up to one where --max-rows was reached.
  void add_task(const Job& job, const std::vector<CommitRecord>& records);

  // Whatever is made from the corpus is kept only while this stays the same.
  [[nodiscard]] const std::string& basis() const { return basis_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const Keys& keys() const { return keys_; }
  // For the number of tasks, that of parts.
  [[nodiscard]] std::size_t first_part(std::uint64_t task) const { return first_parts_.at(task); }
  // All zeros for one that is past --max-rows.
  [[nodiscard]] SignedRange range(std::uint64_t task, std::size_t range) const;
  [[nodiscard]] Original original_at(std::uint64_t line) const;

 private:
  std::string basis_;
  std::vector<Part> parts_;
  Keys keys_;
  std::vector<SignedRange> ranges_;
  std::vector<std::size_t> first_parts_{0};
  std::vector<std::size_t> first_ranges_{0};
  std::uint64_t lines_ = 0;
};

}  // namespace tokenmill
