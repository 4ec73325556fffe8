#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/prepare.h"
#include "stream/options.h"
#include "stream/shards.h"

namespace tokenmill::stream {

// What stays the same for as long as a stream lives. Any number of threads may read it.
struct Course {
  // Finds and examines the inputs. `tokenizer` and what `parts` points to must outlive this.
  Course(const std::vector<std::string>& inputs, const Tokenizer& tokenizer, Options chosen,
         const EngineParts& parts, const Poll& poll, const Warn& warn);

  // A rank's shares are read in windows of several at once, in a new order each epoch.
  [[nodiscard]] std::uint64_t epoch_key(std::uint64_t lap, std::uint64_t epoch) const;
  [[nodiscard]] const Share& share_at(std::uint64_t epoch_key, std::uint64_t place) const;
  [[nodiscard]] std::uint64_t windows() const;
  [[nodiscard]] std::uint64_t window_start(std::uint64_t window) const;

  // The most tokens that a row holds.
  [[nodiscard]] std::uint64_t capacity() const;

  Options options;  // With `packing` set, and `epochs` if the data can end the run.
  std::unique_ptr<Job> job;
  std::vector<Share> shares;
  std::uint64_t rows_a_sample = 1;
  TokenId padding = 0;
  // A JSON object of all that decides the samples, but for the rank and the verdicts on bad input.
  std::string settings;
};

}  // namespace tokenmill::stream
