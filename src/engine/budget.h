#pragma once

#include <cstdint>

#include "tokenmill/prepare.h"

namespace tokenmill {

// What is left of --max-rows and --max-tokens.
struct Budget {
  static constexpr std::uint64_t kUnlimited = UINT64_MAX;

  std::uint64_t records = kUnlimited;
  std::uint64_t tokens = kUnlimited;

  static Budget of(const PrepareOptions& options) {
    return {options.max_rows.value_or(kUnlimited), options.max_tokens.value_or(kUnlimited)};
  }

  [[nodiscard]] bool is_limited() const { return records != kUnlimited || tokens != kUnlimited; }
  [[nodiscard]] bool is_spent() const { return records == 0 || tokens == 0; }

  void spend(std::uint64_t more_records, std::uint64_t more_tokens) {
    if (records != kUnlimited) records -= more_records;
    if (tokens != kUnlimited) tokens -= more_tokens;
  }
};

}  // namespace tokenmill
