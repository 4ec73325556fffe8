#pragma once

#include <cstdint>

#include "base/lesser.h"
#include "gpu/device/atomics.h"
#include "gpu/device/span.h"
#include "stages/minhash/band_key.h"

namespace tokenmill::gpu {

// Some of one text's shingles: few enough for a thread, however long the text is.
struct ShingleTile {
  static constexpr std::uint32_t kMost = 256;

  std::uint32_t text;
  std::uint32_t begin;
  std::uint32_t end;
};

// A thread for each tile and permutation, so that a warp reads each shingle together. The products
// are those of simd::WordKernels::lower_minima.
struct LowerMinima {
  Span<const ShingleTile> tiles;
  Span<const std::uint32_t> halves;       // Two for each shingle, the low one first.
  Span<const std::uint32_t> multipliers;  // One for each permutation.
  Span<std::uint32_t> minima;             // By text, and then by permutation.

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const ShingleTile tile = tiles[thread / multipliers.size()];
    const std::uint64_t permutation = thread % multipliers.size();
    const std::uint32_t multiplier = multipliers[permutation];
    std::uint32_t least = UINT32_MAX;
    for (std::uint64_t shingle = tile.begin; shingle < tile.end; ++shingle) {
      const std::uint32_t product = halves[(2 * shingle) + (permutation % 2)] * multiplier;
      least = lesser(product, least);
    }
    const DeviceAtomic<std::uint32_t> minimum(
        minima[(tile.text * multipliers.size()) + permutation]);
    std::uint32_t seen = minimum.load(order::memory_order_relaxed);
    while (least < seen &&
           !minimum.compare_exchange_weak(seen, least, order::memory_order_relaxed)) {
    }
  }
};

// A thread for each text and band.
struct MakeBandKeys {
  Span<const std::uint32_t> minima;
  std::uint64_t bands;
  std::uint64_t rows;
  Span<std::uint64_t> keys;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const std::uint32_t* const values = &minima.part(thread * rows, rows)[0];
    std::uint64_t key = band_key::start(thread % bands);
    for (std::uint64_t row = 0; row < rows; row += 2)
      key = band_key::with_two_rows(key, values, row, rows);
    keys[thread] = key;
  }
};

}  // namespace tokenmill::gpu
