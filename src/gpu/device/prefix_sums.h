#pragma once

#include <cstdint>

#include "gpu/device/device.h"
#include "gpu/device/span.h"

namespace tokenmill::gpu {

// How many values of scratch memory prefix_sums needs for so many.
std::uint64_t prefix_sums_scratch(std::uint64_t values);

// Replaces each value by the sum of those before it.
void prefix_sums(Stream& stream, Span<std::uint32_t> values, Span<std::uint32_t> scratch);

}  // namespace tokenmill::gpu
