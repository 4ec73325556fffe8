#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "loader/batches/row_writer.h"
#include "stream/tokens.h"

namespace tokenmill::stream {

// Finished rows as flat bytes, with no padding and no pointers. A row is made of pieces, each of
// one document. Copies share the bytes, which never change.
//
//   uint32 rows, pieces, width, has_marks
//   uint32 first piece of each row, then `pieces`
//   uint32 first token of each piece, then the number of tokens
//   ids of `width` bytes; then, if it has marks, one for each
class Rows {
 public:
  Rows() = default;
  // Copies the pieces from `tokens`.
  Rows(const TokenView& tokens, const loader::PackedRows& packed);
  // `bytes` start at a multiple of 4, and are valid while `owner` lives. Throws Error unless they
  // are rows of up to `capacity` tokens.
  Rows(std::string_view bytes, std::shared_ptr<const void> owner, std::uint64_t capacity);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t size() const { return rows_.empty() ? 0 : rows_.size() - 1; }
  [[nodiscard]] const TokenView& tokens() const { return tokens_; }
  // Of all rows.
  [[nodiscard]] std::vector<Extent> pieces() const;

  // Adds a whole row. `starts` is scratch.
  void write(std::uint64_t row, bool with_labels, loader::RowWriter& writer,
             std::vector<std::uint64_t>& starts) const;

 private:
  // Sets the views from `bytes_`. Returns whether the sizes add up.
  bool map();

  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::span<const std::uint32_t> rows_;
  std::span<const std::uint32_t> pieces_;
  TokenView tokens_{.width = 1, .ids = {}, .marks = {}};
};

}  // namespace tokenmill::stream
