#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "simd/word_kernels.h"

namespace tokenmill {

// The least value of a set of shingles under each of `bands` x `rows` permutations.
class Signature {
 public:
  Signature(std::size_t bands, std::size_t rows,
            const simd::WordKernels& kernels = simd::word_kernels());

  void clear();
  // The hashes must be well mixed. Adding one again changes nothing.
  void add(std::span<const std::uint64_t> shingles) {
    kernels_->lower_minima(shingles, multipliers_, minima_.data());
  }
  // Fills one key for each band.
  void band_keys(std::span<std::uint64_t> keys) const;

  // One for each permutation, and maybe some more.
  [[nodiscard]] std::span<const std::uint32_t> multipliers() const { return multipliers_; }

 private:
  const simd::WordKernels* kernels_;
  std::size_t rows_;
  std::vector<std::uint32_t> multipliers_;
  std::vector<std::uint32_t> minima_;
};

}  // namespace tokenmill
