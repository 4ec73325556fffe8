#include "chat/markers.h"

#include <algorithm>

#include "chat/fields.h"
#include "chat/json_strings.h"
#include "chat/python_space.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

// A flag is this and a digit. No start of it is also an end, so two can't overlap; it has no case
// for a template to change, and it is no JSON number.
constexpr std::string_view kFlag = "73105_98246015";
constexpr std::size_t kFlagSize = kFlag.size() + 1;
constexpr char kOpens = '0';
constexpr char kCloses = '1';
constexpr char kIsText = '2';  // A message has kFlag itself.

void append_flag(char kind, Buffer<char>& out) {
  out.append(kFlag);
  out.push_back(kind);
}

// Such as <tool_call>, which models read and write inside a turn.
bool is_tag(std::string_view token) {
  return token.size() > 2 && token.starts_with('<') && token.ends_with('>') &&
         token.find_first_not_of("/_abcdefghijklmnopqrstuvwxyz", 1) == token.size() - 1;
}

// The vocabulary comes after them, and is not read.
std::string_view added_tokens_in(const TokenizerFiles& files) {
  for (JsonItems members(trimmed(files.json.view())); members.next();) {
    if (members.name() == "added_tokens" && members.value() != "null") return members.value();
  }
  return "[]";
}

std::vector<AddedToken> markers_of(const TokenizerFiles& files, std::string_view template_source,
                                   std::string_view plain_rendering) {
  std::vector<AddedToken> markers;
  TextArena arena;
  for (JsonItems tokens(added_tokens_in(files)); tokens.next(); arena.clear()) {
    const Fields token(tokens.value());
    const std::string_view content = decoded(token["content"], arena);
    if (stripped(content).empty() || content == "<think>" || content == "</think>") continue;
    if (token["special"] == "true" || plain_rendering.find(content) != kNotFound ||
        (!is_tag(content) && content.size() > 3 && template_source.find(content) != kNotFound)) {
      markers.push_back({.content = std::string(content)});
    }
  }
  return markers;
}

}  // namespace

Markers::Markers(const TokenizerFiles& files, std::string_view template_source,
                 std::string_view plain_rendering)
    : matcher_(markers_of(files, template_source, plain_rendering), false) {}

std::string_view Markers::first_in(std::string_view text) const { return matcher_.first_in(text); }

std::string_view Markers::flagged(std::string_view text, TextArena& arena) const {
  if (first_in(text).empty() && text.find(kFlag) == kNotFound) return text;
  Buffer<char>& out = arena.fresh();
  const auto on_text = [&out](std::string_view plain) {
    for (std::size_t at = plain.find(kFlag); at != kNotFound; at = plain.find(kFlag)) {
      out.append(plain.substr(0, at));
      append_flag(kIsText, out);
      plain.remove_prefix(at + kFlag.size());
    }
    out.append(plain);
  };
  matcher_.split_marked({text, {}}, on_text, [&out](TokenId, std::string_view marker) {
    append_flag(kOpens, out);
    out.append(marker);
    append_flag(kCloses, out);
  });
  return as_text(out);
}

void Markers::flag(Conversation& conversation, TextArena& arena) const {
  const auto in_text = [&](std::string_view text) { return flagged(text, arena); };
  conversation.tools = with_strings_changed(conversation.tools, in_text, arena);
  for (Message& message : conversation.messages) {
    message.content = in_text(message.content);
    message.extra = with_strings_changed(message.extra, in_text, arena);
  }
}

std::vector<ByteRange> Markers::unflag(std::string& text, std::span<ByteRange> places) const {
  std::vector<ByteRange> literal;
  std::vector<std::size_t> flags;       // Where each was,
  std::vector<std::size_t> removed{0};  // and how much was taken out before it.
  std::string plain;
  const std::string_view all = text;
  std::size_t done = 0;
  bool is_open = false;
  for (std::size_t at = all.find(kFlag); at != kNotFound && at + kFlagSize <= all.size();
       at = all.find(kFlag, done)) {
    const std::string_view between = all.substr(done, at - done);
    const char kind = all[at + kFlag.size()];
    const auto begin = static_cast<std::uint32_t>(plain.size());
    plain.append(between);
    // A template that cuts a message at a marker leaves flags that are no pair.
    if (is_open && kind == kCloses && !between.empty() && first_in(between) == between) {
      literal.push_back({begin, static_cast<std::uint32_t>(plain.size())});
    }
    is_open = kind == kOpens;
    if (kind == kIsText) plain.append(kFlag);
    done = at + kFlagSize;
    flags.push_back(at);
    removed.push_back(done - plain.size());
  }
  if (flags.empty()) return literal;
  plain.append(all.substr(done));
  text = std::move(plain);
  for (ByteRange& place : places) {
    for (std::uint32_t* const offset : {&place.begin, &place.end}) {
      *offset -= removed[std::ranges::lower_bound(flags, *offset) - flags.begin()];
    }
  }
  return literal;
}

}  // namespace tokenmill
