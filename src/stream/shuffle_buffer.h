#pragma once

#include <cstdint>
#include <vector>

#include "stream/course.h"
#include "stream/rows.h"

namespace tokenmill::stream {

// Gathers documents, then shuffles them, packs them and shuffles the rows. Part of the order.
class ShuffleBuffer {
 public:
  explicit ShuffleBuffer(const Course& course)
      : course_(&course), tokens_{.width = course.job->token_bytes} {}

  // Empties it. The first row will start with `rest`.
  void start(const Rows& rest);
  // `first_side` is its length, or that of its chosen side if it is a pair.
  void add(const TokenView& document, std::uint64_t first_side);
  [[nodiscard]] bool is_full() const { return added_ >= course_->options.buffer_tokens; }

  struct Packed {
    Rows rows;
    Rows rest;  // What doesn't fill a row, under Packing::kConcat.
  };
  [[nodiscard]] Packed pack(std::uint64_t document_key, std::uint64_t row_key) const;

 private:
  [[nodiscard]] loader::PackedRows concatenated(const std::vector<Extent>& documents,
                                                loader::PackedRows& rest) const;
  [[nodiscard]] loader::PackedRows in_order(const loader::PackedRows& samples,
                                            std::uint64_t key) const;

  const Course* course_;
  Tokens tokens_;
  std::vector<Extent> rest_;
  std::vector<Extent> sides_;  // One for a document, and two for a pair.
  std::uint64_t added_ = 0;
};

}  // namespace tokenmill::stream
