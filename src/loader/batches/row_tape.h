#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "loader/batches/row_writer.h"

namespace tokenmill::loader {

// Records what a RowWriter would be told, as flat bytes. Ids keep their stored width, so it takes
// about a twelfth of a batch's memory, and its rows can be played into batches of any size.
class RowTape {
 public:
  // These are as the RowWriter's.
  [[nodiscard]] std::uint64_t filled() const { return filled_; }
  std::uint64_t add_tokens(const void* stored, TokenType type, std::uint64_t count);
  void mask_labels(std::span<const std::uint8_t> marks);
  void count_truncated(std::uint64_t tokens);
  void end_row(std::span<const std::uint64_t> starts);

  // Valid while this lives. No row may follow.
  std::string_view finish();

  // `tape` is what finish() returned, and starts at a multiple of 8.
  static void play(std::string_view tape, std::uint64_t row, RowWriter& writer);

 private:
  struct Call;
  void add(const Call& call, std::string_view data);

  Buffer<char> bytes_;
  std::vector<std::uint64_t> rows_{0};  // Where each starts.
  std::uint64_t filled_ = 0;
};

}  // namespace tokenmill::loader
