#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/chat_template.h"
#include "chat/message_reader.h"
#include "chat/schema.h"
#include "engine/job.h"
#include "engine/prepare.h"

namespace tokenmill {

// What a job for fine-tuning has besides.
struct ChatPlan {
  std::map<std::string, Schema> schemas;  // By the names in Job::schemas.
  ChatReading reading;
  std::optional<ChatTemplate> chat_template;  // Unless the messages are to be written.
};

// Those that need no input. Throws UsageError.
void check_chat_options(const PrepareOptions& options);

// Throws UsageError if an option is only for conversations. `input` is for the message.
void refuse_chat_options(const PrepareOptions& options, const std::string& input);

// Makes a job whose `schemas` are known read conversations, and adds its last stage.
void plan_chats(const EngineParts& parts, const std::function<void(const std::string&)>& warn,
                Job& job);

}  // namespace tokenmill
