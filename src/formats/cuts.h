#pragma once

#include <cstdint>
#include <vector>

#include "formats/source.h"

namespace tokenmill {

// The size of the fewest equal pieces of up to `most` bytes. They are equal so that the last is no
// sliver.
constexpr std::uint64_t even_step(std::uint64_t bytes, std::uint64_t most) {
  const std::uint64_t pieces = ((bytes - 1) / most) + 1;
  return ((bytes - 1) / pieces) + 1;
}

// Where an examined input's pieces of about `size` stored bytes start, from 0 on. A table's pieces
// are whole row groups, so that their sizes say how much they hold.
std::vector<std::uint64_t> cuts_in(const InputFile& input, std::uint64_t size,
                                   const ReadOptions& options);

}  // namespace tokenmill
