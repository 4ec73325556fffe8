#include "loader/check_options.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "loader/order/permutation.h"
#include "loader/order/weights.h"
#include "tokenmill/error.h"

namespace tokenmill::loader {
namespace {

constexpr std::uint64_t kMostInt32 = (std::uint64_t{1} << 31) - 1;  // For cu_seqlens.

void check_range(const std::string& name, std::optional<std::uint64_t> value, std::uint64_t least,
                 std::uint64_t most) {
  if (!value || (*value >= least && *value <= most)) return;
  throw UsageError(name + " must be from " + std::to_string(least) + " to " + std::to_string(most) +
                   ", not " + std::to_string(*value));
}

void check_weights(const std::vector<double>& weights, std::size_t sources,
                   const std::string& name) {
  if (weights.size() != sources) throw UsageError(name + " must be one for each source");
  if (!std::ranges::all_of(weights, [](double w) { return std::isfinite(w) && w >= 0; }) ||
      std::ranges::max(weights) == 0) {
    throw UsageError(name + " must be finite and not negative, and one must be above zero");
  }
}

}  // namespace

void check_options(const std::vector<LoaderSource>& sources, const LoaderOptions& options) {
  check_range("the number of sources", sources.size(), 1, kMostSources);
  check_range("seq_len", options.seq_len, 1, kMostInt32);
  check_range("batch_size", options.batch_size, 1, kMostInt32 / options.seq_len);
  check_range("world_size", options.world_size, 1, std::uint64_t{1} << 24);
  check_range("rank", options.rank, 0, options.world_size - 1);
  check_range("window", options.window, 1, kMostInt32);
  check_range("prefetch", options.prefetch, 0, 4096);
  check_range("threads", options.threads, 1, 256);
  check_range("cache_size", options.cache_size, 1, kEndless - 1);
  check_range("epochs", options.epochs, 1, kEndless - 1);
  check_range("tokens", options.tokens, options.seq_len, kEndless - 1);
  const std::uint64_t most_steps = (kEndless - 1) / (options.batch_size * options.world_size);
  check_range("steps", options.steps, 1, most_steps);
  for (const LoaderSource& source : sources) {
    check_range("resample", source.resample, 1, kEndless - 1);
    if (source.path.empty() || source.path.native().find('\0') != std::string::npos) {
      throw UsageError("a source's path must not be empty, or hold a NUL");
    }
  }

  if (!options.weights.empty()) check_weights(options.weights, sources.size(), "the weights");
  for (const auto& [step, weights] : options.schedule) {
    check_range("a step of the schedule", step, 0, most_steps);
    check_weights(weights, sources.size(), "the weights at step " + std::to_string(step));
  }
  if (!std::isfinite(options.temperature) || options.temperature < 0.01) {
    throw UsageError("temperature must be finite, and 0.01 or more");
  }
  if (options.mix != Mix::kWeights &&
      (!options.weights.empty() || !options.schedule.empty() || options.temperature != 1)) {
    throw UsageError("weights, a schedule and a temperature need mix=\"weights\"");
  }
}

void check_sample_size(const LoaderOptions& options, std::uint64_t rows_a_sample) {
  const std::uint64_t tokens = rows_a_sample * options.seq_len;
  check_range("seq_len", options.seq_len, 1, kMostInt32 / rows_a_sample);
  check_range("batch_size", options.batch_size, 1, kMostInt32 / tokens);
  check_range("tokens", options.tokens, tokens, kEndless - 1);
}

}  // namespace tokenmill::loader
