#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "loader/order/draws.h"
#include "loader/order/weights.h"

namespace tokenmill::loader {

// Which source each sample comes from. Immutable.
class Mixture {
 public:
  template <typename T>
  using Table = std::vector<T>;
  using Tables = DrawTables<Table>;

  explicit Mixture(Tables tables) : tables_(std::move(tables)) {}

  [[nodiscard]] Draw draw(std::uint64_t sample) const { return tables_.draw(sample); }
  // How many of the first `samples` come from each source.
  [[nodiscard]] std::vector<std::uint64_t> counts(std::uint64_t samples) const;
  [[nodiscard]] const Tables& tables() const { return tables_; }

 private:
  Tables tables_;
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
