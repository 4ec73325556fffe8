#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "loader/data/range_reader.h"
#include "loader/data/source.h"
#include "loader/order/best_fit.h"

namespace tokenmill::loader {

// Which tokens each row of a source holds, where that can't be computed. It is a file in the cache
// folder, which the first process to need it builds while the others wait.
class RowIndex {
 public:
  // `packing` is kBestFit or kPad. An empty `cache_dir` is the user's.
  RowIndex(const Source& source, Packing packing, std::uint64_t capacity,
           const std::filesystem::path& cache_dir, const std::function<void()>& poll);

  [[nodiscard]] std::vector<std::uint64_t> rows_by_shard() const;
  [[nodiscard]] TooLong too_long() const { return too_long_; }
  // Any number of threads may call it. Throws Error if the file is damaged. Those of a fine-tuning
  // source are as conversation_rows() gives them.
  [[nodiscard]] std::vector<Extent> extents(std::uint64_t row) const;

 private:
  // Rows that were packed together.
  struct Section {
    std::uint64_t shard;
    std::uint64_t first_row;
    std::uint64_t rows;
    std::uint64_t entries_at;
  };

  bool open(const std::filesystem::path& path);
  void build(const Source& source, Packing packing, const std::filesystem::path& path,
             const std::function<void()>& poll) const;

  std::size_t shards_;
  std::uint64_t capacity_;
  ReadMode mode_;
  std::uint64_t key_;
  std::unique_ptr<RangeReader> file_;
  std::vector<Section> sections_;
  TooLong too_long_;
};

}  // namespace tokenmill::loader
