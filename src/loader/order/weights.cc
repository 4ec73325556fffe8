#include "loader/order/weights.h"

#include <algorithm>

#include "loader/order/permutation.h"

// Doubles are only divided and scaled here, which IEEE 754 makes the same everywhere. pow() isn't.

namespace tokenmill::loader {
namespace {

constexpr std::uint64_t kOne = std::uint64_t{1} << 48;

// These two work on fractions of kOne.
std::uint64_t times(std::uint64_t a, std::uint64_t b) { return scaled(a, b, kOne); }

std::uint64_t square_root(std::uint64_t x) {
  std::uint64_t root = 0;
  for (std::uint64_t bit = kOne; bit != 0; bit >>= 1) {
    if (Wide{root | bit} * (root | bit) <= Wide{x} * kOne) root |= bit;
  }
  return root;
}

// The exponent has 32 bits after the point.
std::uint64_t power(std::uint64_t x, std::uint64_t exponent) {
  std::uint64_t result = kOne;
  for (std::uint64_t i = 0; i < exponent >> 32; ++i) result = times(result, x);
  for (std::uint64_t bit = std::uint64_t{1} << 31; bit != 0; bit >>= 1) {
    x = square_root(x);
    if (exponent & bit) result = times(result, x);
  }
  return result;
}

}  // namespace

Weights whole_weights(const std::vector<double>& weights) {
  const double largest = std::ranges::max(weights);
  Weights whole;
  for (const double weight : weights) {
    const auto rounded = static_cast<std::uint64_t>(weight / largest * kOne);
    whole.push_back(weight > 0 ? std::max<std::uint64_t>(rounded, 1) : 0);
  }
  return whole;
}

Weights tempered(Weights weights, double temperature) {
  if (temperature == 1) return weights;
  const auto exponent = static_cast<std::uint64_t>(0x1p32 / temperature);
  const std::uint64_t largest = std::ranges::max(weights);
  for (std::uint64_t& weight : weights) {
    if (weight == 0) continue;
    const std::uint64_t fraction = std::max<std::uint64_t>(scaled(weight, kOne, largest), 1);
    weight = std::max<std::uint64_t>(power(fraction, exponent), 1);
  }
  return weights;
}

}  // namespace tokenmill::loader
