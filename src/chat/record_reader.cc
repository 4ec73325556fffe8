#include "chat/record_reader.h"

#include <algorithm>
#include <utility>

#include "chat/json_strings.h"
#include "chat/transcript.h"
#include "chat/unusable.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

bool holds_messages(std::string_view value) {
  return value.starts_with('[') || value.starts_with('{');
}

bool has_answer(std::span<const Message> messages) {
  return std::ranges::find(messages, Role::kAssistant, &Message::role) != messages.end();
}

// As against answers alone.
bool includes_prompt(const std::vector<Message>& messages) {
  return std::ranges::find(messages, Role::kUser, &Message::role) != messages.end() &&
         messages[0].role != Role::kAssistant;
}

// In sets for KTO, such a label marks an answer to be avoided.
bool is_false(std::string_view label) {
  return label.size() <= 7 && (label == "false" || lower_case(label) == "\"false\"");
}

// How the Alpaca sets say that an instruction has no input.
bool means_no_input(std::string_view input) {
  if (input.size() > 24) return is_blank(input);
  std::string letters;
  for (const char byte : input) {
    if (" \t\r\n<>[]().-_"sv.find(byte) == kNotFound) letters += lower_case(byte);
  }
  return is_blank(input) || letters == "noinput" || letters == "noinputrequired" ||
         letters == "noinputneeded";
}

}  // namespace

const Conversation& RecordReader::read(std::string_view record, bool from_table) {
  values_.begin_record();
  record_.read(record);
  conversation_.clear();
  add_tools();
  if (!schema_->transcript.empty()) {
    read_transcript();
  } else if (!schema_->messages.empty()) {
    read_messages();
  } else {
    schema_->chosen.empty() ? read_exchange() : read_pair();
  }
  if (!has_answer(conversation_.messages)) throw unusable::Because(unusable::kNoAnswer);
  if (schema_->transcript.empty()) add_system();
  check_json(conversation_.tools, from_table);
  for (auto* const messages : {&conversation_.messages, &conversation_.rejected}) {
    for (Message& message : *messages) check_json(message.extra, from_table);
  }
  return conversation_;
}

void RecordReader::check_json(std::string_view& json, bool from_table) {
  constexpr std::size_t kDeepest = 100;  // Python's parser and templates recurse.
  if (json.empty()) return;
  if (depth_of(json) > kDeepest) throw unusable::Because(unusable::kBadToolJson);
  if (from_table) json = without_nulls(json, values_.arena());
}

// In the other schemas, a string that spells messages is what the model is to read or write.
bool RecordReader::holds_turns(std::string_view value) const {
  const bool may_wrap = !schema_->chosen.empty() || schema_->response == "completion" ||
                        schema_->name == kNamedByFlags;
  return holds_messages(value) || (may_wrap && is_wrapped_messages(value));
}

void RecordReader::read_messages() {
  if (is_false(record_["label"])) throw unusable::Because(unusable::kLabelledBad);
  std::vector<Message>& messages = conversation_.messages;
  const std::string_view value = required(schema_->messages);
  if (!value.empty()) values_.add_messages(value, schema_->messages, messages);
  const bool has_image = !record_["image"].empty() || !record_["images"].empty();
  if (has_image && value.find("<image>") != kNotFound) throw unusable::Because(unusable::kNotText);

  const std::string_view response = record_["response"];
  if (!messages.empty() && messages.back().role == Role::kUser && response.starts_with('"')) {
    const std::string_view text = values_.text(response, "response");
    if (!is_blank(text)) messages.push_back({.role = Role::kAssistant, .content = text});
  }
}

void RecordReader::read_transcript() {
  const std::string system = schema_->system.empty() ? "system" : schema_->system;
  std::vector<Message>& messages = conversation_.messages;
  read_glaive(values_.text(record_[system], system), Role::kSystem, values_.arena(), messages);
  read_glaive(values_.text(required(schema_->transcript), schema_->transcript), Role::kUser,
              values_.arena(), messages);
  if (reading_->structures_glaive) structure_glaive(conversation_, values_.arena());
}

void RecordReader::read_exchange() {
  const std::string_view label = record_["label"];
  if (schema_->response == "completion" && (is_false(label) || label == "0" || label == "\"0\"")) {
    throw unusable::Because(unusable::kLabelledBad);
  }
  std::vector<Message> answer = read_answer(schema_->response);
  std::vector<Message>& messages = conversation_.messages;
  if (!includes_prompt(answer)) messages = read_prompt();
  messages.insert(messages.end(), answer.begin(), answer.end());
}

void RecordReader::read_pair() {
  std::vector<Message> chosen = read_answer(schema_->chosen);
  std::vector<Message> rejected = read_answer(schema_->rejected);
  if (!includes_prompt(chosen) || !includes_prompt(rejected)) {
    const std::vector<Message> prompt = read_prompt();
    for (std::vector<Message>* const half : {&chosen, &rejected}) {
      if (!includes_prompt(*half)) half->insert(half->begin(), prompt.begin(), prompt.end());
    }
  }
  // The answers may repeat the prompt without its system turn.
  if (const std::string_view prompt =
          record_[schema_->prompt.empty() ? "prompt" : schema_->prompt[0]];
      holds_turns(prompt) && chosen[0].role != Role::kSystem && rejected[0].role != Role::kSystem) {
    const Message first = read_prompt()[0];
    for (std::vector<Message>* const half : {&chosen, &rejected}) {
      if (first.role == Role::kSystem) half->insert(half->begin(), first);
    }
  }
  if (chosen == rejected) throw unusable::Because(unusable::kSameAnswers);
  const auto [chosen_rest, rejected_rest] = std::ranges::mismatch(chosen, rejected);
  if (!has_answer({chosen_rest, chosen.end()}) || !has_answer({rejected_rest, rejected.end()})) {
    throw unusable::Because(unusable::kNoAnswer);
  }
  // Answers to different questions can't be compared.
  if (chosen_rest == chosen.begin() || chosen_rest->role != Role::kAssistant ||
      rejected_rest->role != Role::kAssistant) {
    throw unusable::Because(unusable::kNoPrompt);
  }
  conversation_.prompt_size = chosen_rest - chosen.begin();
  conversation_.rejected.assign(rejected_rest, rejected.end());
  conversation_.messages = std::move(chosen);
}

std::vector<Message> RecordReader::read_answer(const std::string& field) {
  const std::string_view value = required(field);
  std::vector<Message> messages;
  if (holds_turns(value)) {
    values_.add_messages(value, field, messages);
  } else if (const std::string_view text = values_.text(value, field); !is_blank(text)) {
    const bool is_transcript = !schema_->chosen.empty() && read_human_assistant(text, messages);
    if (!is_transcript) messages.push_back({.role = Role::kAssistant, .content = text});
  }
  if (!has_answer(messages)) throw unusable::Because(unusable::kNoAnswer);
  return messages;
}

std::vector<Message> RecordReader::read_prompt() {
  std::vector<std::string> sought;
  if (schema_->prompt.empty()) {
    const auto is_there = [this](std::string_view field) { return !record_[field].empty(); };
    const auto found = std::ranges::find_if(pair_prompt_fields(), is_there);
    if (found == pair_prompt_fields().end()) throw unusable::Because(unusable::kNoPrompt);
    sought.emplace_back(*found);
    if (*found == "instruction") sought.emplace_back("input");
  }
  const std::vector<std::string>& fields = sought.empty() ? schema_->prompt : sought;
  std::vector<Message> messages;
  if (const std::string_view first = required(fields[0]); holds_turns(first)) {
    values_.add_messages(first, fields[0], messages);
    // A field that holds the whole of the better conversation.
    if (!sought.empty() && !messages.empty() && messages.back().role == Role::kAssistant) {
      messages.pop_back();
    }
  } else {
    add_history(messages);
    Buffer<char>& prompt = values_.arena().fresh();
    for (const std::string& field : fields) {
      const std::string_view part = values_.text(record_[field], field);
      if (&field == fields.data() ? is_blank(part) : means_no_input(part)) continue;
      if (!prompt.empty()) prompt.append("\n\n"sv);
      prompt.append(part);
    }
    if (prompt.empty()) throw unusable::Because(unusable::kNoPrompt);
    const bool is_transcript =
        !schema_->chosen.empty() && read_human_assistant(as_text(prompt), messages);
    if (!is_transcript) messages.push_back({.role = Role::kUser, .content = as_text(prompt)});
    if (messages.back().content.empty()) messages.pop_back();  // The last "Assistant:".
  }
  if (messages.empty()) throw unusable::Because(unusable::kNoPrompt);
  return messages;
}

// LLaMA-Factory's earlier turns: [[question, answer], ...].
void RecordReader::add_history(std::vector<Message>& messages) {
  const std::string_view history = values_.unwrapped(record_["history"]);
  if (!history.starts_with('[')) return;
  for (JsonItems exchanges(history); exchanges.next();) {
    if (!exchanges.value().starts_with('[')) {
      values_.add_messages(exchanges.value(), "history", messages);
      continue;
    }
    Role role = Role::kUser;
    for (JsonItems turns(exchanges.value()); turns.next(); role = Role::kAssistant) {
      messages.push_back({.role = role, .content = values_.text(turns.value(), "history")});
    }
  }
}

void RecordReader::add_system() {
  const auto text_in = [this](std::string_view field) {
    return values_.content(record_[field], field);
  };
  std::string_view text = text_in(schema_->system.empty() ? "system"sv : schema_->system);
  if (is_blank(text) && schema_->system.empty()) text = text_in("system_prompt");
  if (is_blank(text)) return;
  std::vector<Message>& messages = conversation_.messages;
  if (messages[0].role != Role::kSystem) {
    messages.insert(messages.begin(), {.role = Role::kSystem});
    if (!conversation_.rejected.empty()) ++conversation_.prompt_size;
  }
  if (is_blank(messages[0].content)) messages[0].content = text;
}

void RecordReader::add_tools() {
  const bool are_functions = record_["tools"].empty();
  const std::string_view value = record_[are_functions ? "functions" : "tools"];
  if (value.empty() || (value.starts_with('"') && is_blank(values_.text(value, "tools")))) return;
  const std::string_view list = values_.unwrapped(value);
  if (list == "null" || (are_functions && !holds_messages(list))) return;
  if (!holds_messages(list)) throw unusable::Because(unusable::kBadToolJson);
  conversation_.tools = tool_list(list, are_functions || value.starts_with('"'), values_.arena());
}

// Empty for a null, which is dirt. Without the field, the record is of another schema.
std::string_view RecordReader::required(const std::string& field) const {
  if (record_.spelled(field).empty()) throw Error("no field \"" + field + '"');
  return record_[field];
}

}  // namespace tokenmill
