#pragma once

#include "tokenizer/split/pattern.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

// Splits by a hand-written pattern, a window at a time, so that the work stays in the CPU's cache.
class PatternSplitter final : public Splitter {
 public:
  PatternSplitter(const Pattern& pattern, const simd::Kernels& kernels, std::size_t window_bytes);

  Pieces next(std::string_view& text) override;

 private:
  // Both write the piece starts of `window` and return their end.
  std::uint32_t* match_each_piece(std::string_view window, std::uint32_t* out) const;
  std::uint32_t* match_by_masks(std::string_view window, std::uint32_t* out);

  Pattern pattern_;
  const simd::Kernels& kernels_;
  std::size_t window_bytes_;
  Buffer<char> window_;
  Buffer<simd::CharMasks> masks_;
  Buffer<std::uint64_t> bits_;
  Buffer<std::uint32_t> bounds_;
};

}  // namespace tokenmill
