#include "stages/minhash/signature.h"

#include <algorithm>
#include <limits>

#include "stages/minhash/band_key.h"

namespace tokenmill {

Signature::Signature(std::size_t bands, std::size_t rows, const simd::WordKernels& kernels)
    : kernels_(&kernels), rows_(rows) {
  constexpr std::size_t kGroup = simd::kPermutationGroup;
  const std::size_t count = ((bands * rows) + kGroup - 1) / kGroup * kGroup;
  for (std::size_t i = 1; i <= count; ++i) {
    multipliers_.push_back(static_cast<std::uint32_t>(mixed(i) >> 32) |
                           1U);  // Odd, so a bijection.
  }
  minima_.resize(count);
  clear();
}

void Signature::clear() { std::ranges::fill(minima_, std::numeric_limits<std::uint32_t>::max()); }

void Signature::band_keys(std::span<std::uint64_t> keys) const {
  for (std::size_t band = 0; band < keys.size(); ++band) keys[band] = band_key::start(band);
  // Row by row, so that the CPU works on all bands at once.
  for (std::size_t row = 0; row < rows_; row += 2) {
    for (std::size_t band = 0; band < keys.size(); ++band) {
      keys[band] = band_key::with_two_rows(keys[band], &minima_[band * rows_], row, rows_);
    }
  }
}

}  // namespace tokenmill
