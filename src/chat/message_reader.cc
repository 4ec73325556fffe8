#include "chat/message_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "chat/json_strings.h"
#include "chat/unusable.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

using Spelling = std::pair<std::string_view, Role>;

constexpr auto kRoles = std::to_array<Spelling>({
    {"user", Role::kUser},          {"human", Role::kUser},
    {"prompter", Role::kUser},      {"assistant", Role::kAssistant},
    {"gpt", Role::kAssistant},      {"chatgpt", Role::kAssistant},
    {"bing", Role::kAssistant},     {"bard", Role::kAssistant},
    {"bot", Role::kAssistant},      {"model", Role::kAssistant},
    {"ai", Role::kAssistant},       {"function_call", Role::kAssistant},
    {"system", Role::kSystem},      {"developer", Role::kSystem},
    {"tool", Role::kTool},          {"observation", Role::kTool},
    {"function", Role::kTool},      {"function_response", Role::kTool},
    {"tool_response", Role::kTool}, {"ipython", Role::kTool},
});

constexpr auto kOwnMembers = std::to_array<std::string_view>(
    {"role", "from", "content", "value", "text", "weight", "function_call"});
constexpr auto kUsualMembers = std::to_array<std::string_view>(
    {"tool_calls", "tool_call_id", "reasoning_content", "thinking", "reasoning"});

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_zero(std::string_view value) {
  return value == "false" || (!value.empty() && value.find_first_not_of("0.") == kNotFound);
}

bool is_empty_list(std::string_view value) {
  return value.starts_with('[') && !JsonItems(value).next();
}

Error wrong_type(std::string_view field, std::string_view wanted) {
  return Error{"field \"" + std::string(field) + "\" doesn't hold " + std::string(wanted)};
}

// The string of a part such as {"type": "text", "text": "..."}. Empty for any other.
std::string_view text_part(std::string_view part) {
  if (!part.starts_with('{')) return {};
  const Fields fields(part);
  const std::string_view value = fields[fields["text"].empty() ? "content" : "text"];
  const bool is_text =
      fields["type"].empty() ? fields.members().size() == 1 : fields["type"].ends_with("text\"");
  return is_text && value.starts_with('"') ? value : std::string_view();
}

// A tool may also return a list of its own.
bool is_list_of_parts(std::string_view value) {
  if (!value.starts_with('[')) return false;
  JsonItems items(value);
  return items.next() && !text_part(items.value()).empty();
}

}  // namespace

bool is_wrapped_messages(std::string_view value) {
  if (!value.starts_with("\"[{") || !value.ends_with("]\"")) return false;
  // The last two are Python's spelling, which is found so that it can be refused.
  return std::ranges::any_of(std::array{R"(\"role\":)", R"(\"from\":)", "'role':", "'from':"},
                             [value](const char* key) { return value.find(key) != kNotFound; });
}

void MessageReader::begin_record() {
  arena_.clear();
  repaired_ = false;
}

std::string_view MessageReader::text(std::string_view value, std::string_view field) {
  if (value.starts_with('"')) return decoded(value, arena_, &repaired_);
  if (value == "NaN") return {};  // As pandas writes a missing string.
  if (value.find_first_not_of("0123456789+-.eE") != kNotFound) throw wrong_type(field, "a string");
  return value;
}

std::string_view MessageReader::unwrapped(std::string_view value) {
  if (!value.starts_with('"')) return value;
  const std::string_view inside = trimmed(text(value, ""));
  return is_json(inside) ? inside : std::string_view();
}

void MessageReader::add_messages(std::string_view value, std::string_view field,
                                 std::vector<Message>& out) {
  if (value.starts_with('"')) value = unwrapped(value);
  if (value.empty()) throw wrong_type(field, "JSON; write lists with json.dumps, not str");
  numbering_ = {};  // So that the turns which a pair's lists share stay equal.
  if (!value.starts_with('[')) {
    out.push_back(read_message(value, field));
    return;
  }
  for (JsonItems items(value); items.next();) out.push_back(read_message(items.value(), field));
}

Message MessageReader::read_message(std::string_view object, std::string_view field) {
  if (!object.starts_with('{')) throw wrong_type(field, "messages with a role and content");
  members_.read(object);
  const std::string_view role = members_[members_["role"].empty() ? "from" : "role"];
  const std::string spelled = role.starts_with('"') ? lower_case(trimmed(text(role, field))) : "";
  const auto* const known = std::ranges::find(kRoles, spelled, &Spelling::first);
  if (known == kRoles.end()) throw unusable::Because(unusable::kUnknownRole);
  std::string_view value = members_["content"];
  if (value.empty()) value = members_[members_["value"].empty() ? "text" : "value"];

  Message message{.role = known->second, .extra = extra_members()};
  const bool is_answer = message.role == Role::kAssistant;
  message.trained = !is_answer || !is_zero(members_["weight"]);
  if (spelled == "function_call") {
    message.extra = with_call(message.extra, value);
    return message;
  }
  if (const std::string_view old_style = members_["function_call"]; !old_style.empty()) {
    message.extra = with_call(message.extra, old_style);
  }
  if (message.role == Role::kTool && message.extra.empty()) {
    message.extra = numbering_.result(arena_);
  }
  if (value.empty() && is_answer) {
    if (calls_of(message).empty()) throw unusable::Because(unusable::kNoAnswer);
    message.null_content = true;
  } else if (message.role == Role::kTool && !value.starts_with('"') && !is_list_of_parts(value)) {
    message.content = value;
  } else {
    message.content = content(value, field);
  }
  return message;
}

std::string_view MessageReader::content(std::string_view value, std::string_view field) {
  if (value.starts_with('{')) throw unusable::Because(unusable::kNotText);
  if (!value.starts_with('[')) return text(value, field);
  Buffer<char>& out = arena_.fresh();
  for (JsonItems items(value); items.next();) {
    const std::string_view part =
        items.value().starts_with('"') ? items.value() : text_part(items.value());
    if (part.empty()) throw unusable::Because(unusable::kNotText);
    out.append(text(part, field));
  }
  return as_text(out);
}

std::string_view MessageReader::extra_members() {
  Buffer<char>* out = nullptr;
  const std::optional<std::string>& source = reading_->template_source;
  for (const auto& [name, value] : members_.members()) {
    // A table gives every message the members that any has.
    if (value == "null" || is_among(kOwnMembers, lower_case(name)) || is_empty_list(value))
      continue;
    if (source && !is_among(kUsualMembers, name) && source->find(name) == kNotFound) continue;
    if (out == nullptr) (out = &arena_.fresh())->push_back('{');
    begin_member(name, *out);
    append_compact(value, *out);
  }
  if (out == nullptr) return {};
  out->push_back('}');
  return as_text(*out);
}

std::string_view MessageReader::with_call(std::string_view extra, std::string_view functions) {
  const std::string_view call = numbering_.call(unwrapped(functions), arena_);
  if (call.empty()) throw unusable::Because(unusable::kBadToolJson);
  if (extra.empty()) return call;
  return arena_.copy(std::string(extra.substr(0, extra.size() - 1)) + ',' +
                     std::string(call.substr(1)));
}

}  // namespace tokenmill
