#pragma once

#include <cstdint>

#include "base/anywhere.h"

namespace tokenmill {

// SplitMix64's bijection, in which each bit of the result depends on all bits.
TOKENMILL_ANYWHERE constexpr std::uint64_t mixed(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ value >> 27) * 0x94D0'49BB'1331'11EB;
  return value ^ value >> 31;
}

}  // namespace tokenmill
