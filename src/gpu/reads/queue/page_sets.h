#pragma once

#include <cstdint>

#include "base/anywhere.h"

namespace tokenmill::gpu {

// In both caches a page can lie only in one of the frames of its set.
inline constexpr std::uint64_t kSetFrames = 8;

TOKENMILL_ANYWHERE inline std::uint64_t scrambled(std::uint64_t number) {
  return (number * 0x9E3779B97F4A7C15) >> 32;
}

// Consecutive pages fill the sets evenly, so files that fit are kept whole. Each lap around the
// sets starts somewhere else, so that no stride keeps to a few of them.
TOKENMILL_ANYWHERE inline std::uint64_t set_of(std::uint64_t page, std::uint64_t sets) {
  return (page + scrambled(page / sets)) % sets;
}

}  // namespace tokenmill::gpu
