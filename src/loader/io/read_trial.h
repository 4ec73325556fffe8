#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "loader/data/range_reader.h"
#include "loader/io/latencies.h"
#include "loader/io/random_reads.h"

// What the measurements of reads into the CPU's and a GPU's memory share.

namespace tokenmill::loader {

// The files' whole blocks, numbered through, and the order in which a trial reads them.
class TrialBlocks {
 public:
  using Place = std::pair<std::uint32_t, std::uint64_t>;  // A file's number, and an offset.

  // For a cold trial, the files leave the page cache.
  TrialBlocks(const ReadTrial& trial, ReadMode mode);

  [[nodiscard]] std::uint64_t count() const { return firsts_.back(); }
  [[nodiscard]] const std::shared_ptr<const RangeReader>& file(std::uint32_t number) const {
    return files_[number];
  }
  [[nodiscard]] Place place_of(std::uint64_t block) const;

  // A cold trial runs out of blocks.
  [[nodiscard]] bool has_read(std::uint64_t number) const { return !is_cold_ || number < count(); }
  [[nodiscard]] Place place_of_read(std::uint64_t number) const;

  // Through the readers, so that a mapping has its pages too.
  void warm_up(const std::function<void()>& poll) const;

 private:
  std::uint64_t block_bytes_;
  bool is_cold_;
  std::uint64_t key_;
  std::vector<std::shared_ptr<const RangeReader>> files_;
  std::vector<std::uint64_t> firsts_{0};
};

// Of the process, so far.
struct Usage {
  Usage();

  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
  double cpu_seconds = 0;
  std::uint64_t device_bytes = 0;
};

// With one read for each latency.
ReadFigures figures_of(const Latencies& latencies, const Usage& before, const Usage& after);

}  // namespace tokenmill::loader
