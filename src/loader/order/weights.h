#pragma once

#include <cstdint>
#include <vector>

namespace tokenmill::loader {

using Weights = std::vector<std::uint64_t>;

// So that the sum of the weights fits in 63 bits.
inline constexpr std::size_t kMostSources = 32767;

// The largest becomes 2^48, and only zero becomes zero. They are finite, and some are positive.
Weights whole_weights(const std::vector<double>& weights);

// Each to the power of 1 / temperature, which is from 0.01 on. Only zero becomes zero.
Weights tempered(Weights weights, double temperature);

}  // namespace tokenmill::loader
