#include "chat/schema.h"

#include <algorithm>
#include <array>

#include "base/names.h"
#include "base/quoting.h"

namespace tokenmill {

std::vector<std::string> Schema::named_fields() const {
  std::vector<std::string> named = prompt;
  named.insert(named.end(), {messages, transcript, response, chosen, rejected, system});
  std::erase(named, "");
  return named;
}

std::vector<std::string> Schema::fields() const {
  std::vector<std::string> all = named_fields();
  all.insert(all.end(), {"system", "system_prompt", "tools", "functions"});
  if (!prompt.empty()) all.insert(all.end(), {"history", "label"});
  if (!messages.empty()) all.insert(all.end(), {"label", "response"});
  if (training() == Training::kDpo) {
    all.insert(all.end(), pair_prompt_fields().begin(), pair_prompt_fields().end());
  }
  return all;
}

std::span<const std::string_view> pair_prompt_fields() {
  static constexpr std::array<std::string_view, 7> kFields{
      "prompt", "conversations", "messages", "instruction", "question", "query", "input"};
  return kFields;
}

std::span<const Schema> known_schemas() {
  static const std::vector<Schema> schemas{
      {.name = "preference", .chosen = "chosen", .rejected = "rejected"},
      {.name = "messages", .messages = "messages"},
      {.name = "sharegpt", .messages = "conversations"},
      {.name = "conversation", .messages = "conversation"},
      {.name = "oumi", .messages = "conversation.messages"},
      {.name = "glaive", .transcript = "chat"},
      {.name = "glaive_v1", .transcript = "sample"},
      {.name = "alpaca", .prompt = {"instruction", "context", "input"}, .response = "output"},
      {.name = "dolly", .prompt = {"instruction", "context", "input"}, .response = "response"},
      {.name = "metamath", .prompt = {"query", "context", "input"}, .response = "response"},
      {.name = "aya", .prompt = {"inputs"}, .response = "targets"},
      {.name = "prompt_completion",
       .prompt = {"prompt", "context", "input"},
       .response = "completion"},
      {.name = "prompt_response", .prompt = {"prompt", "context", "input"}, .response = "response"},
      {.name = "question_answer", .prompt = {"question", "context", "input"}, .response = "answer"},
      {.name = "question_response",
       .prompt = {"question", "context", "input"},
       .response = "response"},
      {.name = "input_output", .prompt = {"input", "context"}, .response = "output"},
  };
  return schemas;
}

bool flags_name_schema(const PrepareOptions& options) {
  const bool messages = !options.messages_field.empty();
  const bool prompt = !options.prompt_field.empty();
  const bool response = !options.response_field.empty();
  const bool pair = !options.chosen_field.empty();
  if (pair == options.rejected_field.empty()) {
    throw UsageError("a pair has two answers; pass both --chosen-field and --rejected-field");
  }
  if ((messages && (prompt || response || pair)) || (response && pair) ||
      (prompt && !response && !pair)) {
    throw UsageError(
        "name a conversation by --messages-field alone, or by --prompt-field with either "
        "--response-field or --chosen-field and --rejected-field");
  }
  return messages || response || pair;
}

Schema schema_named(std::string_view name, const PrepareOptions& options) {
  if (name == kNamedByFlags) {
    return {.name = std::string(name),
            .messages = options.messages_field,
            .prompt = comma_parts(options.prompt_field),
            .response = options.response_field,
            .chosen = options.chosen_field,
            .rejected = options.rejected_field,
            .system = options.system_field};
  }
  const auto known = std::ranges::find(known_schemas(), name, &Schema::name);
  if (known == known_schemas().end()) throw Error("there is no schema " + printable(name));
  Schema schema = *known;
  schema.system = options.system_field;
  return schema;
}

}  // namespace tokenmill
