#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "loader/batches/batch_pool.h"
#include "loader/data/shard_layout.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// The warning for TrainingBatch::truncated_tokens.
inline constexpr const char* kPadTruncates =
    "packing=\"pad\" drops the ends of documents longer than seq_len, and this data has some; "
    "raise seq_len, or keep every token with packing=\"best_fit\"";

// The int64 values of a batch with so many rows.
std::size_t batch_values(const LoaderOptions& options, std::uint64_t rows);

// With negative ids counted as huge.
std::uint64_t largest_id(const void* stored, TokenType type, std::uint64_t count);

// Turns stored tokens and the starts of their documents into a batch's fields, a row at a time.
// It knows nothing of where the tokens come from.
class RowWriter {
 public:
  // `memory` has room for batch_values(). If it is for kNarrowBatch, its NarrowRows get the rows.
  RowWriter(const LoaderOptions& options, std::uint64_t rows, TokenId padding,
            std::shared_ptr<BatchMemory> memory);

  // Of the current row: row_capacity() at most.
  [[nodiscard]] std::uint64_t filled() const { return narrow_ ? narrow_->filled() : filled_; }

  // Returns their largest_id().
  std::uint64_t add_tokens(const void* stored, TokenType type, std::uint64_t count) {
    add_checked_tokens(stored, type, count);
    return largest_id(stored, type, count);
  }
  void add_checked_tokens(const void* stored, TokenType type, std::uint64_t count);
  void count_truncated(std::uint64_t tokens) { batch_.truncated_tokens += tokens; }
  // Takes the labels off those of the tokens just added that aren't trained. `marks` has a Mark for
  // each of them, and the batch has labels.
  void mask_labels(std::span<const std::uint8_t> marks);
  // Pads the row. `starts` are the places in it where documents start: sorted, with 0 first unless
  // the row is empty.
  void end_row(std::span<const std::uint64_t> starts);

  TrainingBatch finish();

 private:
  void add_segment(std::uint64_t begin, std::uint64_t end);

  std::uint64_t seq_len_;
  std::uint64_t shift_;
  bool with_cu_seqlens_;
  TokenId padding_;
  std::shared_ptr<BatchMemory> memory_;
  NarrowRows* narrow_;
  TrainingBatch batch_;
  std::uint64_t row_start_ = 0;
  std::uint64_t filled_ = 0;
};

}  // namespace tokenmill::loader
