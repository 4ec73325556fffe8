#pragma once

#include <cstdint>
#include <filesystem>
#include <queue>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/job.h"
#include "engine/shuffle/spill_record.h"

namespace tokenmill {

struct Spill {
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::uint64_t line_offset = 0;  // That of its task.
};

// Gives the documents of one bucket in key order. A damaged spill is disowned, which throws.
class BucketReader {
 public:
  // `spills` are in input order, and must outlive it.
  BucketReader(const Job& job, std::span<const Spill> spills, std::uint64_t bucket);

  // Adds rows to the batch until it is full, and each one's input to `inputs`. A row's line is that
  // in its file. Returns how many bytes they were stored in: 0 once there are none left.
  std::uint64_t read(Batch& batch, std::vector<std::uint64_t>& inputs);

 private:
  // What is left of the bucket in one run: the end of `held`, and then from `next` up to `end`.
  struct Slice {
    const Spill* spill;
    std::uint64_t next;
    std::uint64_t end;
    std::string held{};
    std::size_t taken = 0;
  };
  using Head = std::pair<std::uint64_t, std::size_t>;  // A key and its slice.

  void add_slices(const Spill& spill, std::uint64_t bucket);
  std::string_view peek(Slice& slice, std::uint64_t bytes) const;
  void queue(std::size_t slice);
  [[noreturn]] void fail(const Spill& spill) const;

  const Job* job_;
  SpillColumns columns_;
  std::vector<Slice> slices_;
  std::uint64_t read_bytes_ = 0;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
};

}  // namespace tokenmill
