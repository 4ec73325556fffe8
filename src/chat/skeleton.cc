#include "chat/skeleton.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "chat/placeholder.h"
#include "chat/python_space.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// A shape has a byte for each message: its role, and this if its content is empty.
constexpr char kEmpty = 8;

Role role_in(char shape) { return static_cast<Role>(shape & ~kEmpty); }

}  // namespace

void Skeleton::shape_of(const Conversation& conversation, std::string& shape) {
  shape.clear();
  if (!conversation.tools.empty()) return;
  for (const Message& message : conversation.messages) {
    const bool is_empty = message.content.empty() && message.role != Role::kAssistant;
    if (!message.extra.empty() || (!is_empty && stripped(message.content).empty())) {
      shape.clear();
      return;
    }
    shape.push_back(static_cast<char>(static_cast<char>(message.role) | (is_empty ? kEmpty : 0)));
  }
}

void Skeleton::request(std::string_view shape, RenderRequests& requests) {
  std::vector<std::string> contents(shape.size());
  std::vector<Message> messages;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if ((shape[i] & kEmpty) == 0) contents[i] = placeholder(i);
    messages.push_back({.role = role_in(shape[i]), .content = contents[i]});
  }
  requests.add(messages, "", RenderMode::kSymbolic);
}

Skeleton::Skeleton(std::string_view shape, Rendering rendering, const ChatTemplate& chat_template)
    : conditions_(std::move(rendering)) {
  const std::string whole = std::exchange(conditions_.text, {});
  if (conditions_.refused()) return;
  std::string_view rest = whole;
  for (std::size_t at = 0; (at = rest.find(kPlaceholderStem)) != kNotFound;) {
    Slot slot{.before = std::string(rest.substr(0, at))};
    rest.remove_prefix(at + kPlaceholderStem.size());
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), slot.message).ptr - rest.begin());
    if (rest.empty() || slot.message >= shape.size()) return;
    slot.trimmed = rest[0] == kTrimmed;
    slot.is_answer = role_in(shape[slot.message]) == Role::kAssistant;
    rest.remove_prefix(1);
    if (slot.is_answer) {
      const Opening opening = chat_template.opening(slot.before);
      slot.lead = opening.trained ? opening.text.size() : 0;
      slot.tail = chat_template.closing(rest);
    }
    slots_.push_back(std::move(slot));
  }
  last_text_ = rest;

  std::vector<std::size_t> answers;
  std::vector<bool> shown(shape.size());
  for (const Slot& slot : slots_) {
    shown[slot.message] = true;
    if (slot.is_answer) answers.push_back(slot.message);
  }
  std::vector<std::size_t> expected;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (role_in(shape[i]) == Role::kAssistant) expected.push_back(i);
    if (shape[i] == static_cast<char>(Role::kSystem) && !shown[i]) losses_ |= kSystemLost;
  }
  usable_ = answers == expected;
}

bool Skeleton::meets_conditions(const Conversation& conversation) const {
  for (std::size_t i = 0; i < conversation.messages.size(); ++i) {
    const std::string_view content = conversation.messages[i].content;
    if (conditions_.bare[i] == '1' && stripped(content).size() != content.size()) return false;
    for (const std::string& needle : conditions_.needles) {
      if (content.find(needle) != kNotFound) return false;
    }
  }
  return true;
}

void Skeleton::note_answer(const Slot& slot, std::size_t begin, std::size_t end, Typeset& out) {
  if (!slot.is_answer) return;
  out.answers.push_back(
      {static_cast<std::uint32_t>(begin - slot.lead), static_cast<std::uint32_t>(end + slot.tail)});
}

bool Skeleton::fill(const Conversation& conversation, Typeset& out) const {
  if (!usable_ || conditions_.kind != Rendering::Kind::kProven || !meets_conditions(conversation)) {
    return false;
  }
  for (const Slot& slot : slots_) {
    const std::string_view content = conversation.messages[slot.message].content;
    const std::size_t begin = out.text.append(slot.before).size();
    out.text.append(slot.trimmed ? stripped(content) : content);
    note_answer(slot, begin, out.text.size(), out);
  }
  out.text.append(last_text_);
  out.losses = losses_;
  return true;
}

bool Skeleton::match(const Conversation& conversation, Typeset& out) const {
  const std::string_view text = out.text;
  if (!usable_ || !text.starts_with(slots_[0].before)) return false;
  std::size_t at = slots_[0].before.size();
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const std::string& next = i + 1 < slots_.size() ? slots_[i + 1].before : last_text_;
    const auto is_next = [&](std::string_view content) {
      return text.substr(at).starts_with(content) &&
             text.substr(at + content.size()).starts_with(next);
    };
    std::string_view content = conversation.messages[slots_[i].message].content;
    if (!is_next(content)) content = stripped(content);
    if (!is_next(content)) break;
    note_answer(slots_[i], at, at + content.size(), out);
    at += content.size() + next.size();
    if (i + 1 == slots_.size() && at == text.size()) {
      out.losses = losses_;
      return true;
    }
  }
  out.answers.clear();
  return false;
}

}  // namespace tokenmill
