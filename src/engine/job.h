#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_stamp.h"
#include "engine/commit_record.h"
#include "engine/output_folder.h"
#include "engine/plan.h"
#include "engine/shard_format.h"
#include "stages/dedup_plan.h"
#include "stages/stage.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

class Resolver;

// The time that all workers together spent in one step.
class Stopwatch {
 public:
  template <typename Step>
  void time(const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    step();
    nanoseconds_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }
  [[nodiscard]] double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }

 private:
  std::atomic<std::int64_t> nanoseconds_ = 0;
};

// What workers add to as they go, for the progress bar and the report. The output doesn't use it.
struct Meters {
  explicit Meters(std::size_t stage_count) : stages(stage_count) {}

  // These three include what was kept from earlier attempts.
  std::atomic<std::uint64_t> stored_bytes = 0;
  std::atomic<std::uint64_t> documents = 0;
  std::atomic<std::uint64_t> tokens = 0;

  std::atomic<std::uint64_t> decoded_bytes = 0;
  Stopwatch read;
  Stopwatch parse;
  std::vector<Stopwatch> stages;
  Stopwatch write;
  Stopwatch shuffle;

  // Only under --dedup.
  Stopwatch spool;
  Stopwatch resolve;
  std::atomic<std::uint64_t> resolved_bytes = 0;  // Read by the present step.
  std::atomic<std::uint64_t> spilled_bytes = 0;   // To --tmp-dir.
};

// All that a task needs. Doesn't change while tasks run.
struct Job {
  Plan plan;
  std::vector<FileStamp> stamps;   // Of the inputs, when the run began.
  std::vector<std::string> names;  // Of the inputs, as the manifest has them.
  SkippedInputs skipped;
  PrepareOptions options;
  unsigned workers = 1;
  std::string libraries;  // As in EngineParts.
  ReadOptions reading;
  std::vector<StageSpec> stages;
  DedupPlan dedup;  // If it is on, the signing stage is the one after its `stages_before`.
  std::shared_ptr<Resolver> resolver;         // Once all is signed.
  bool curates = false;                       // It has a step that a plain run lacks.
  const TokenizerModel* tokenizer = nullptr;  // Null if the text is to be written.
  std::optional<TokenId> eos;
  unsigned token_bytes = 0;  // 0 if there is no tokenizer.
  ShardFormat format;
  Layout layout;
  Staging staging;
  // For long steps to call often, on any thread. Throws once the run is being stopped.
  std::function<void()> pulse = [] {};

  void add_libraries(const std::string& more) {
    libraries.append(libraries.empty() || more.empty() ? "" : ", ").append(more);
  }
  [[nodiscard]] Storage& storage() const { return *staging.storage; }
  // As --shard-size counts them.
  [[nodiscard]] std::uint64_t bytes_in_shard(const Batch& batch, std::size_t row) const {
    return token_bytes == 0 ? batch.text.length(row) : batch.tokens.length(row) * token_bytes;
  }
};

}  // namespace tokenmill
