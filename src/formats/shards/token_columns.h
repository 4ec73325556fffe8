#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/batch.h"
#include "formats/shards/marks.h"
#include "tokenmill/training.h"

namespace tokenmill {

// One document's value in one of the columns below.
struct TokenList {
  std::string_view name;
  std::span<const std::int32_t> values;
};

using TokenLists = std::span<const TokenList>;

// The lists of int32 that open a record, and stand for its document's tokens and marks. They have
// the names and meanings that TRL gives them.
class TokenColumns {
 public:
  static constexpr std::size_t kMost = 3;

  TokenColumns() = default;  // None, as for text.
  explicit TokenColumns(Training training);

  [[nodiscard]] std::span<const std::string_view> names() const { return names_; }
  [[nodiscard]] bool empty() const { return names_.empty(); }
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] Training training() const { return training_; }
  [[nodiscard]] bool has_marks() const { return training_ != Training::kPretrain; }

  // Valid until this thread's next call, and no longer than the tokens.
  [[nodiscard]] TokenLists split(std::span<const std::uint32_t> tokens, Marks marks) const;
  [[nodiscard]] TokenLists split(const Batch& batch, std::size_t row) const;

  // Adds a row to the batch's tokens and marks, given a list for each name. Returns false if
  // split() can't have made them. A pair's columns have no mask, so all of each answer is trained.
  using Lists = std::array<std::span<const std::int32_t>, kMost>;
  [[nodiscard]] bool join(const Lists& lists, Batch& batch) const;

 private:
  std::span<const std::string_view> names_;
  Training training_ = Training::kPretrain;
};

}  // namespace tokenmill
