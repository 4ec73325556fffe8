#include "chat/transcript.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "chat/tool_calls.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

struct TurnMarker {
  std::string_view spelling;
  Role role;
};

constexpr std::array<TurnMarker, 4> kGlaiveMarkers{{{"SYSTEM:", Role::kSystem},
                                                    {"USER:", Role::kUser},
                                                    {"ASSISTANT:", Role::kAssistant},
                                                    {"FUNCTION RESPONSE:", Role::kTool}}};
constexpr std::array<TurnMarker, 2> kHumanMarkers{
    {{"Human:", Role::kUser}, {"Assistant:", Role::kAssistant}}};
constexpr std::string_view kEndOfText = "<|endoftext|>";
constexpr std::string_view kCallTag = "<functioncall>";

// A marker counts at the start, and where `may_follow` takes the turn so far and its role.
template <typename MayFollow>
void split_turns(std::string_view text, std::span<const TurnMarker> markers, Role first_role,
                 MayFollow may_follow, std::vector<Message>& messages) {
  std::size_t begin = 0;
  Role role = first_role;
  const auto end_turn = [&](std::size_t end) {
    const std::string_view content = trimmed(text.substr(begin, end - begin));
    if (begin > 0 || !content.empty()) messages.push_back({.role = role, .content = content});
  };
  for (std::size_t colon = text.find(':'); colon != kNotFound; colon = text.find(':', colon + 1)) {
    for (const TurnMarker& marker : markers) {
      if (!text.substr(0, colon + 1).ends_with(marker.spelling)) continue;
      const std::string_view before = text.substr(0, colon + 1 - marker.spelling.size());
      if (!is_blank(before) && !may_follow(before.substr(std::min(begin, before.size())), role))
        continue;
      end_turn(before.size());
      begin = colon + 1;
      role = marker.role;
    }
  }
  end_turn(text.size());
}

std::string without(std::string_view text, std::string_view part, std::string_view instead = "") {
  std::string rest;
  for (std::size_t at = text.find(part); at != kNotFound; at = text.find(part)) {
    rest.append(text.substr(0, at)).append(instead);
    text.remove_prefix(at + part.size());
  }
  return rest.append(text);
}

bool is_in_code(std::string_view text) {
  bool inside = false;
  for (std::size_t at = text.find("```"); at != kNotFound; at = text.find("```", at + 3))
    inside = !inside;
  return inside;
}

// Of the object that `text` starts with, which need not be sound.
std::size_t object_end(std::string_view text) {
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted && text[at] == '\\') ++at;
    if (quoted) continue;
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

// Glaive puts the arguments' JSON between single quotes.
std::string unquoted_call(std::string_view call) {
  const std::size_t open = call.find('\'');
  const std::size_t close = call.rfind('\'');
  if (is_json(call) || open == close) return std::string(call);
  return std::string(call.substr(0, open)) +
         without(call.substr(open + 1, close - open - 1), "\\'", "'") +
         std::string(call.substr(close + 1));
}

bool take_tools(Message& system, std::string_view& tools, TextArena& arena) {
  const std::size_t first = system.content.find('{');
  if (first == kNotFound) return true;
  std::string list;
  for (std::string_view rest = system.content.substr(first); !rest.empty();) {
    if (!rest.starts_with('{')) return false;
    const std::size_t end = object_end(rest);
    list.append(list.empty() ? "[" : ",").append(rest.substr(0, end));
    rest = trimmed(rest.substr(end));
  }
  list += ']';
  if (!is_json(list)) return false;
  tools = tool_list(list, true, arena);
  system.content = trimmed_right(system.content.substr(0, first), " \t\r\n-");
  return true;
}

}  // namespace

void read_glaive(std::string_view text, Role first_role, TextArena& arena,
                 std::vector<Message>& messages) {
  // Otherwise the whole chat is on one line.
  const bool by_lines = text.find("\nASSISTANT:") != kNotFound;
  const auto may_follow = [text, by_lines](std::string_view before, Role role) {
    const std::string_view bare = trimmed_right(before, " \t");
    // An answer's code may have such lines of its own.
    if (role == Role::kAssistant && is_in_code(before) && before.find(kEndOfText) == kNotFound &&
        text.find(kEndOfText, before.data() - text.data()) != kNotFound) {
      return false;
    }
    return bare.ends_with('\n') || bare.ends_with(kEndOfText) ||
           (!by_lines && bare.size() < before.size());
  };
  const std::size_t first = messages.size();
  split_turns(text, kGlaiveMarkers, first_role, may_follow, messages);
  for (Message& message : std::span(messages).subspan(first)) {
    if (message.content.find(kEndOfText) == kNotFound) continue;
    message.content = trimmed(arena.copy(without(message.content, kEndOfText)));
  }
}

void structure_glaive(Conversation& conversation, TextArena& arena) {
  std::vector<Message> messages = conversation.messages;
  std::string_view tools = conversation.tools;
  CallNumbering numbering;
  for (Message& message : messages) {
    if (message.role == Role::kSystem && tools.empty() && !take_tools(message, tools, arena))
      return;
    if (message.role == Role::kTool) message.extra = numbering.result(arena);
    const std::size_t tag = message.content.find(kCallTag);
    if (message.role != Role::kAssistant || tag == kNotFound) continue;
    const std::string call = unquoted_call(trimmed(message.content.substr(tag + kCallTag.size())));
    if (!is_json(call)) return;
    message.extra = numbering.call(call, arena);
    if (message.extra.empty()) return;
    message.content = trimmed(message.content.substr(0, tag));
  }
  conversation.messages = std::move(messages);
  conversation.tools = tools;
}

bool read_human_assistant(std::string_view text, std::vector<Message>& messages) {
  if (!trimmed(text).starts_with(kHumanMarkers[0].spelling)) return false;
  const auto may_follow = [](std::string_view before, Role) { return before.ends_with("\n\n"); };
  split_turns(text, kHumanMarkers, Role::kUser, may_follow, messages);
  return true;
}

}  // namespace tokenmill
