#pragma once

#include <cstddef>
#include <cstdint>

#include "base/anywhere.h"
#include "stages/words/mixed.h"

// A band's key is start(), and then with_two_rows() for each even row.
namespace tokenmill::band_key {

TOKENMILL_ANYWHERE inline std::uint64_t start(std::uint64_t band) { return mixed(~band); }

// `minima` are the band's `rows`.
TOKENMILL_ANYWHERE inline std::uint64_t with_two_rows(std::uint64_t key,
                                                      const std::uint32_t* minima, std::size_t row,
                                                      std::size_t rows) {
  const std::uint64_t second = row + 1 < rows ? minima[row + 1] : 0;
  return mixed(key ^ (second << 32 | minima[row]));
}

}  // namespace tokenmill::band_key
