#pragma once

#include <string_view>

#include "tokenizer/bpe/seams.h"
#include "tokenizer/pieces/piece_encoder.h"

namespace tokenmill {

// Gathers stretches of text and the tokens between them, and encodes them a window at a time, cut
// where Seams allows. U+2581 becomes a blank, which is how the vocabulary holds it.
class SeamWindow {
 public:
  SeamWindow(const Seams& seams, PieceEncoder& pieces, std::size_t window_bytes);

  // Drops what an exception may have left.
  void clear();
  // Text that is added twice in a row is joined.
  void add_text(std::string_view text, Buffer<TokenId>& ids);
  void add_token(TokenId id, Buffer<TokenId>& ids);
  void finish(Buffer<TokenId>& ids);

 private:
  [[nodiscard]] char* start() { return buffer_.data() + simd::kPadding; }
  void append(std::span<const char> bytes, Buffer<TokenId>& ids);
  void find_cuts();
  void encode_up_to_last_cut(Buffer<TokenId>& ids);

  const Seams& seams_;
  PieceEncoder& pieces_;
  std::size_t window_bytes_;
  Buffer<char> buffer_;  // Padding, and then the text.
  std::uint32_t scanned_ = 0;
  Buffer<std::uint32_t> bounds_;
};

}  // namespace tokenmill
