#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "loader/batches/read_ahead.h"
#include "loader/batches/row_tape.h"
#include "loader/data/open_shard.h"
#include "loader/run.h"

namespace tokenmill::loader {

// These throw Error, naming the file, if what was read from it is not sound. `largest` is the
// largest_id() of some of its tokens.
void check_id(std::uint64_t largest, const ShardInfo& info, const OpenShard& shard,
              const Vocabulary& vocabulary);
void check_marks(std::span<const std::uint8_t> marks, const RangeReader& mask);

// Reads a run's samples into batches. Each thread needs its own.
class BatchBuilder {
 public:
  // `run` must outlive this.
  explicit BatchBuilder(const Run& run);

  // Rows past the run's end are all padding. `memory` has room for the batch_values() of all the
  // samples' rows.
  TrainingBatch build(std::uint64_t first_sample, std::uint64_t samples,
                      std::shared_ptr<BatchMemory> memory);
  // The same, of samples that have been read.
  TrainingBatch build(const StoredBatch& stored, std::shared_ptr<BatchMemory> memory);
  // As build(), for memory for kNarrowBatch, but the tokens are left unread and unchecked.
  TrainingBatch describe(std::uint64_t first_sample, std::uint64_t samples,
                         std::shared_ptr<BatchMemory> memory);
  // Adds the rows of `sample(0)` to `sample(count - 1)`, each sample's together.
  void record(const ReadAhead::FirstSample& sample, std::uint64_t count, RowTape& tape);

 private:
  RowWriter begin(std::uint64_t rows, std::shared_ptr<BatchMemory> memory);
  TrainingBatch finish(RowWriter& writer);
  // A Writer is a RowWriter or a RowTape. `locate(row, pieces)` finds a row.
  template <typename Locate, typename Writer>
  void read_rows(std::uint64_t rows, const Locate& locate, Writer& writer);
  template <typename Writer>
  void add_rows(const StoredBatch& stored, Writer& writer);
  // The result is checked for changes later, and is valid until the next call.
  const OpenShard& open(const Piece& piece);
  // If `marks` is null, it reads them.
  template <typename Writer>
  void add_piece(const Piece& piece, const OpenShard& shard, const void* tokens, const char* marks,
                 Writer& writer);
  [[nodiscard]] bool needs_starts_in(const Piece& piece) const;
  // Of a piece that starts at `at` in its row.
  void add_starts(const Piece& piece, const OpenShard& shard, const void* tokens, std::uint64_t at);
  std::span<const std::uint8_t> checked_marks(const Piece& piece, const RangeReader& mask,
                                              const char* marks);
  void check_shards_read();

  const Run* run_;
  const Corpus* corpus_;
  Sampler sampler_;
  std::vector<std::shared_ptr<const OpenShard>> read_;  // Not yet checked for changes.
  std::vector<Piece> pieces_;
  std::vector<Piece> next_pieces_;
  std::vector<std::uint64_t> stored_;
  std::vector<std::uint8_t> marks_;
  std::vector<std::uint64_t> starts_;
  std::vector<std::uint64_t> scratch_;
};

}  // namespace tokenmill::loader
