#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "loader/order/weights.h"

namespace tokenmill::loader {

struct Draw {
  std::size_t source = 0;
  std::uint64_t number = 0;  // How many of the earlier samples are from that source.
};

// Which source each sample comes from. Immutable.
class Mixture {
 public:
  virtual ~Mixture() = default;

  [[nodiscard]] virtual Draw draw(std::uint64_t sample) const = 0;
  // How many of the first `samples` come from each source.
  [[nodiscard]] virtual std::vector<std::uint64_t> counts(std::uint64_t samples) const = 0;
};

struct Phase {
  std::uint64_t start = 0;  // In samples.
  Weights weights;

  bool operator==(const Phase&) const = default;
};

// The first phase starts at 0, and each later than the one before. Each has a positive weight.
std::unique_ptr<Mixture> weighted_mixture(const std::vector<Phase>& phases);

// Takes so many samples from each source in turn, over and over.
std::unique_ptr<Mixture> mixture_in_turns(const std::vector<std::uint64_t>& turns);

}  // namespace tokenmill::loader
