#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "loader/data/row_index.h"
#include "loader/data/source.h"
#include "loader/order/source_order.h"

namespace tokenmill::loader {

// Tokens of a row that lie together. No document goes on from one piece to the next.
struct Piece {
  const ShardInfo* shard = nullptr;
  Extent tokens;
  bool one_document = false;  // If not, the shard's index tells where they start.
  std::uint64_t truncated_tokens = 0;
  ShardPart part = ShardPart::kWhole;  // What must be open to read it.
};

struct ShardUse {
  const ShardInfo* shard = nullptr;
  ShardPart part = ShardPart::kWhole;
};

// The tokens that a row reads.
inline std::uint64_t row_capacity(const LoaderOptions& options) {
  return options.seq_len + (options.shift_labels ? 1 : 0);
}

// The one that was asked for, or else the source's own.
Packing packing_of(const Source& source, const LoaderOptions& options);

// A source as numbered rows, each of two sides if it has pairs. Any number of threads may use one.
class PackedSource {
 public:
  // With `reads_heads`, a row that runs on into the next shard needs only ShardPart::kHead of it.
  PackedSource(Source source, const LoaderOptions& options, bool reads_heads,
               const std::function<void()>& poll);

  [[nodiscard]] const Source& source() const { return source_.source; }
  [[nodiscard]] Packing packing() const { return packing_; }
  [[nodiscard]] bool keeps_tail() const { return keeps_tail_; }
  [[nodiscard]] std::uint64_t tokens() const { return first_tokens_.back(); }
  [[nodiscard]] std::uint64_t rows() const { return first_rows_.back(); }
  // Each shard's, and then rows().
  [[nodiscard]] std::span<const std::uint64_t> first_rows() const { return first_rows_; }

  // Whether a row's conversations may come from any of several shards.
  [[nodiscard]] bool packs_across_shards() const {
    return packing_ == Packing::kBestFit && source().training() != Training::kPretrain;
  }

  [[nodiscard]] TooLong too_long() const { return index_ ? index_->too_long() : TooLong{}; }

  // Appends them. They hold row_capacity() tokens at most. `side` is 1 for the rejected one, else
  // 0.
  void pieces(Pick pick, std::size_t side, std::vector<Piece>& out) const;
  // What the rows that belong to this shard read.
  [[nodiscard]] std::vector<ShardUse> shards_read_by(std::size_t shard) const;

 private:
  // Closes the shards even if the constructor throws.
  struct Closing {
    explicit Closing(Source opened) : source(std::move(opened)) {}
    Closing(Closing&&) = default;
    ~Closing();

    Source source;
  };

  void cut(Pick pick, std::vector<Piece>& out) const;
  void conversations(std::span<const Extent> extents, std::size_t side,
                     std::vector<Piece>& out) const;

  Closing source_;
  Packing packing_;
  std::uint64_t seq_len_;
  std::uint64_t capacity_;
  bool keeps_tail_;  // Whether the last tokens get a padded row, though they don't fill one.
  bool wraps_;       // Whether the last row can run on into the first shard.
  ShardPart next_shards_part_;
  std::vector<std::uint64_t> first_tokens_{0};
  std::vector<std::uint64_t> first_rows_{0};
  std::optional<RowIndex> index_;
};

}  // namespace tokenmill::loader
