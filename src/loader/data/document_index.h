#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "loader/data/range_reader.h"
#include "loader/data/shard_layout.h"

namespace tokenmill::loader {

// Bytes that indexes may still take for their tables.
using TableBudget = std::atomic<std::int64_t>;

// Where a shard's documents start, in tokens. It reads the few entries that a question needs, until
// that has cost as much as reading all, and then keeps a table if the budget allows. Any number of
// threads may use one. Damage in what it reads throws Error.
class DocumentIndex {
 public:
  // `file` has the size that `layout` implies. It and `budget` must outlive this.
  DocumentIndex(const RangeReader& file, const ShardLayout& layout, TableBudget& budget);
  DocumentIndex(const DocumentIndex&) = delete;
  DocumentIndex& operator=(const DocumentIndex&) = delete;
  ~DocumentIndex();

  // The starts of `count` documents and then the end of the last, which may lie in `scratch`.
  std::span<const std::uint64_t> starts(std::uint64_t first, std::uint64_t count,
                                        std::vector<std::uint64_t>& scratch) const;

  // Returns the document that holds token `begin`, and appends the starts of the later ones that
  // are before `end`. An empty document repeats a start.
  std::uint64_t find(std::uint64_t begin, std::uint64_t end, std::vector<std::uint64_t>& later,
                     std::vector<std::uint64_t>& scratch) const;
  // A hint that find() comes next.
  void prefetch(std::uint64_t begin) const;
  // A hint that find() comes soon, which gives the disk time for what it is likely to read.
  void request(std::uint64_t begin) const;

 private:
  [[nodiscard]] std::int64_t table_bytes() const;
  void read(std::uint64_t first, std::span<std::uint64_t> starts) const;
  void read_sequences(std::uint64_t first, std::span<std::uint64_t> starts) const;
  void load_table() const;
  void require(bool sound) const;

  const RangeReader* file_;
  ShardLayout layout_;
  TableBudget* budget_;
  mutable std::atomic<std::uint64_t> reads_ = 0;
  mutable std::atomic<bool> has_table_ = false;
  mutable std::vector<std::uint64_t> table_;
  // The document at every 2^mark_bits_ tokens, and then the last. Made with the table.
  mutable std::vector<std::uint32_t> marks_;
  int mark_bits_;
};

}  // namespace tokenmill::loader
