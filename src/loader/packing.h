#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tokenmill/loader.h"
#include "tokenmill/training.h"

// What the Loader and a stream must agree on about rows.

namespace tokenmill::loader {

// As Python and a saved state spell it.
inline const char* packing_name(Packing packing) {
  constexpr std::array kNames{"concat", "best_fit", "pad"};
  return kNames.at(static_cast<std::size_t>(packing));
}

inline Packing default_packing(Training training) {
  if (training == Training::kPretrain) return Packing::kConcat;
  return training == Training::kSft ? Packing::kBestFit : Packing::kPad;
}

// The rows of one sample.
inline std::uint64_t sides_of(Training training) { return training == Training::kDpo ? 2 : 1; }

}  // namespace tokenmill::loader
