#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/batch.h"
#include "tokenizer/model.h"

namespace tokenmill {

// One step between parsing and writing. Each worker has its own, so it needs no locks. What it
// does to a row must not depend on the other rows of the batch, and it leaves dropped rows alone.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual void run(Batch& batch) = 0;
};

struct StageSpec {
  std::string_view name;  // For report.json.
  std::function<std::unique_ptr<Stage>()> make;
};

// Drops texts that hold only white space, as "empty".
std::unique_ptr<Stage> drop_empty_stage();

// Holds out a text if its XXH3-64 is below `fraction` of 2^64, so equal texts go the same way.
std::unique_ptr<Stage> hold_out_stage(double fraction);

// Fills Batch::tokens. Drops a text that gives no token, as "no_tokens", and rejects one that the
// tokenizer fails on.
std::unique_ptr<Stage> tokenize_stage(const TokenizerModel& model, const EncodeOptions& options,
                                      std::optional<TokenId> eos);

}  // namespace tokenmill
