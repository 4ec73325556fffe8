#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_stamp.h"
#include "engine/commit_record.h"
#include "engine/layout.h"
#include "engine/meters.h"
#include "engine/plan.h"
#include "engine/shard_format.h"
#include "stages/dedup_plan.h"
#include "stages/stage.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

class Accelerator;
struct ChatPlan;
class Resolver;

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
  std::shared_ptr<Accelerator> accelerator;  // Null without --device.
  std::vector<StageSpec> stages;
  DedupPlan dedup;  // If it is on, the signing stage is the one after its `stages_before`.
  std::shared_ptr<Resolver> resolver;         // Once all is signed.
  bool curates = false;                       // It has a step that a plain run lacks.
  const TokenizerModel* tokenizer = nullptr;  // Null if the text is to be written.
  std::optional<TokenId> eos;
  // These three are empty unless it is for fine-tuning.
  std::vector<std::string> schemas;  // Of the inputs.
  std::string chat_template;
  std::shared_ptr<const ChatPlan> chats;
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
