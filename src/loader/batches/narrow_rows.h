#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "loader/batches/segments.h"
#include "loader/data/shard_layout.h"

namespace tokenmill::loader {

struct ShardInfo;

// One that starts at byte `tokens_at`, and has no marks.
Segment segment_of(TokenType type, std::uint64_t tokens_at);
// What is left of a segment after so many tokens.
Segment advanced(Segment segment, std::uint64_t tokens);

// A batch for a GPU to finish: its tokens in their stored width, and where its documents start.
class NarrowRows {
 public:
  // Tokens that are left for the GPU to read.
  struct Unread {
    const ShardInfo* shard;
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t to;
  };

  void clear();

  // These are as the RowWriter's. A batch has either add_tokens() or add_unread().
  void add_tokens(const void* stored, TokenType type, std::uint64_t count);
  void add_unread(const ShardInfo& shard, std::uint64_t offset, std::uint64_t count);
  void mask_labels(std::span<const std::uint8_t> marks);
  void end_row(std::span<const std::uint64_t> starts);
  [[nodiscard]] std::uint64_t filled() const { return filled_; }

  [[nodiscard]] std::span<const RowSpan> rows() const { return rows_; }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
  // The marks, and the tokens unless they are unread.
  [[nodiscard]] std::span<const char> bytes() const { return {bytes_.data(), bytes_.size()}; }
  [[nodiscard]] std::span<const Unread> unread() const { return unread_; }
  // The room that they need.
  [[nodiscard]] std::uint64_t unread_bytes() const { return unread_bytes_; }

 private:
  void add_piece(TokenType type, std::uint64_t tokens_at, std::uint64_t count);

  std::vector<RowSpan> rows_;
  std::vector<Segment> segments_;
  Buffer<char> bytes_;
  std::vector<Unread> unread_;
  std::uint64_t unread_bytes_ = 0;
  std::vector<Segment> pieces_;  // Of the current row, which may each hold several documents.
  std::uint64_t row_place_ = 0;
  std::uint64_t filled_ = 0;
};

}  // namespace tokenmill::loader
