#include "loader/batches/narrow_rows.h"

#include <type_traits>

#include "base/bytes.h"
#include "loader/data/source.h"

namespace tokenmill::loader {

Segment segment_of(TokenType type, std::uint64_t tokens_at) {
  return with_token_type(type, [&]<typename T>(T) {
    return Segment{.tokens_at = tokens_at, .width = sizeof(T), .is_signed = std::is_signed_v<T>};
  });
}

Segment advanced(Segment segment, std::uint64_t tokens) {
  segment.place += tokens;
  segment.tokens_at += tokens * segment.width;
  if (segment.marks_at != Segment::kNoMarks) segment.marks_at += tokens;
  return segment;
}

void NarrowRows::clear() {
  rows_.clear();
  segments_.clear();
  bytes_.clear();
  unread_.clear();
  pieces_.clear();
  unread_bytes_ = row_place_ = filled_ = 0;
}

void NarrowRows::add_piece(TokenType type, std::uint64_t tokens_at, std::uint64_t count) {
  pieces_.push_back(segment_of(type, tokens_at));
  pieces_.back().place = row_place_ + filled_;
  filled_ += count;
}

void NarrowRows::add_tokens(const void* stored, TokenType type, std::uint64_t count) {
  const std::uint64_t width = segment_of(type, 0).width;
  while (bytes_.size() % width != 0) bytes_.push_back(0);
  add_piece(type, bytes_.size(), count);
  bytes_.append({static_cast<const char*>(stored), count * width});
}

void NarrowRows::add_unread(const ShardInfo& shard, std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t width = shard.layout.token_bytes();
  unread_bytes_ += -unread_bytes_ % width;
  add_piece(shard.layout.type, unread_bytes_, count);
  unread_.push_back({&shard, offset, count * width, unread_bytes_});
  unread_bytes_ += count * width;
}

void NarrowRows::mask_labels(std::span<const std::uint8_t> marks) {
  pieces_.back().marks_at = bytes_.size();
  bytes_.append(bytes_of(marks.data(), marks.size()));
}

void NarrowRows::end_row(std::span<const std::uint64_t> starts) {
  const std::uint64_t first = segments_.size();
  std::size_t piece = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    // An empty document repeats a start.
    if (starts[i] == (i + 1 < starts.size() ? starts[i + 1] : filled_)) continue;
    const std::uint64_t place = row_place_ + starts[i];
    while (piece + 1 < pieces_.size() && pieces_[piece + 1].place <= place) ++piece;
    segments_.push_back(advanced(pieces_[piece], place - pieces_[piece].place));
  }
  rows_.push_back({row_place_, first, static_cast<std::uint32_t>(filled_),
                   static_cast<std::uint32_t>(segments_.size() - first)});
  row_place_ += filled_;
  filled_ = 0;
  pieces_.clear();
}

}  // namespace tokenmill::loader
