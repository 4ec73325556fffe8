#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "simd/word_kernels.h"
#include "stages/words/folding_table.h"

namespace tokenmill {

// The hash of a normalized word, or of a part of one. Its two lowest bits are its Script.
using Word = std::uint64_t;

// Turns text into Words, as docs/minhash.md describes. It goes a few kilobytes at a time, so that
// its buffers stay in the cache, whatever the document's size. One worker's.
class WordHasher {
 public:
  explicit WordHasher(const simd::WordKernels& kernels = simd::word_kernels())
      : kernels_(&kernels) {}

  // Calls `use` with one span of Words after another, while it returns true. Each starts with the
  // last `overlap` Words of the one before. The text must be valid UTF-8.
  template <typename Use>
  void each_window(std::string_view text, std::size_t overlap, Use use) {
    words_.clear();
    while (!text.empty()) {
      text.remove_prefix(advance(text, overlap));
      if (!use(std::span<const Word>(words_.data(), words_.size()))) return;
    }
  }

  [[nodiscard]] std::vector<Word> all(std::string_view text);

 private:
  // Moves the window on, and returns how much of the text that took.
  std::size_t advance(std::string_view text, std::size_t overlap);
  void fold(std::string_view text);
  const char* skip_digits(const char* in, const char* end);
  const char* skip_number(const char* in, const char* end);
  void hash_folded();

  const simd::WordKernels* kernels_;
  FoldingTable table_;
  Buffer<char> folded_;
  Buffer<std::uint32_t> edges_;
  Buffer<Word> words_;
};

}  // namespace tokenmill
