#pragma once

#include <span>
#include <string_view>

#include "base/buffer.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

// Normalized text and, if asked for, the bytes of the raw text that each of its bytes came from.
struct TracedText {
  Buffer<char> bytes;
  Buffer<ByteRange> origins;

  [[nodiscard]] std::string_view view() const { return {bytes.data(), bytes.size()}; }
};

// Writes the output of one step of a normalizer. Origins are handed on as `tokenizers` does it, by
// counting: each character written takes the origin of the next one of the input, unless it is
// inserted, and then it shares that of the one before.
class Rewriter {
 public:
  // Clears `out`. `origins` has one for each byte of `input`, or is empty if none are wanted.
  Rewriter(std::string_view input, std::span<const ByteRange> origins, TracedText& out);

  [[nodiscard]] std::string_view input() const { return input_; }

  // Each character of `text` stands for one of the input.
  void put(std::string_view text) {
    out_.bytes.append(text);
    if (tracing()) trace(text);
  }
  void insert(std::string_view text);
  // Passes over as many characters of the input as `text` has.
  void drop(std::string_view text);
  // Puts `text` for `old`, character by character; what is left of either is inserted or dropped.
  // Precompiled charges what it drops to the last character written.
  void exchange_as_precompiled(std::string_view old, std::string_view text);

 private:
  [[nodiscard]] bool tracing() const { return !origins_.empty(); }
  void trace(std::string_view text);
  void add_origins(std::size_t count, ByteRange origin);
  // Puts as many characters as both have, and takes them off both.
  void put_common(std::string_view& old, std::string_view& text);

  std::string_view input_;
  std::span<const ByteRange> origins_;
  TracedText& out_;
  std::size_t taken_ = 0;  // Bytes of the input.
  bool last_was_inserted_ = false;
};

}  // namespace tokenmill
