#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "stages/stage.h"

// The stages for batches that have Batch::chats.

namespace tokenmill {

class ChatTemplate;

struct MaskRules {
  enum class TrainOn : std::uint8_t { kAssistant, kLast, kAll };

  TrainOn train_on = TrainOn::kAssistant;
  std::uint64_t max_length = UINT64_MAX;
  bool truncate = false;
  bool parse_markers = false;
};

// Fills Batch::tokens and Batch::marks. The model and the template must outlive it.
std::unique_ptr<Stage> tokenize_chats_stage(const TokenizerModel& model,
                                            const ChatTemplate& chat_template, MaskRules rules);

// Replaces each record by its messages in OpenAI's form, followed by the `kept_fields`.
std::unique_ptr<Stage> write_messages_stage(std::vector<std::string> kept_fields);

// Has a stage that rewrites texts take each message for one. With `in_json`, so is each string in
// the tools, the tool calls and the reasoning.
std::unique_ptr<Stage> per_message_stage(std::unique_ptr<Stage> stage, bool in_json);

// Throws UsageError if `stage` changes a text, which could then not be divided into messages.
std::unique_ptr<Stage> text_keeping_stage(std::unique_ptr<Stage> stage, std::string name);

}  // namespace tokenmill
