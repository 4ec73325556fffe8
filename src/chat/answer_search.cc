#include "chat/answer_search.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "chat/fields.h"
#include "chat/json_strings.h"
#include "chat/placeholder.h"
#include "chat/python_space.h"
#include "chat/tool_calls.h"
#include "chat/unusable.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// A long conversation is rendered once for each answer, and not all of those are held at once.
constexpr std::size_t kMostRequestBytes = std::size_t{1} << 20;

struct Answer {
  const RenderedChat* chat = nullptr;
  std::size_t message = 0;
  std::optional<ByteRange> place{};

  [[nodiscard]] const Message& turn() const { return chat->conversation->messages[message]; }
  [[nodiscard]] bool precedes_result() const {
    const std::vector<Message>& messages = chat->conversation->messages;
    return message + 1 < messages.size() && messages[message + 1].role == Role::kTool;
  }
};

// The size of an empty reasoning block, or the end of one, that `text` starts with.
std::size_t empty_reasoning_at(std::string_view text) {
  std::size_t at = std::min(text.find_first_not_of(kWhiteSpace), text.size());
  if (text.substr(at).starts_with(kReasoningStart)) {
    at = std::min(text.find_first_not_of(kWhiteSpace, at + kReasoningStart.size()), text.size());
  }
  return text.substr(at).starts_with(kReasoningEnd) ? at + kReasoningEnd.size() : 0;
}

// What stands in `text` where `reference` has a plain answer, placeholder(1).
std::optional<ByteRange> differing_turn(std::string_view text, std::string_view reference,
                                        const Message& turn, const ChatTemplate& chat_template) {
  const std::string plain = placeholder(1);
  const std::size_t content = reference.find(plain);
  if (content == kNotFound || reference.rfind(plain) != content) return std::nullopt;
  const Opening opening = chat_template.opening(reference.substr(0, content));
  const std::string_view before = reference.substr(0, content - opening.text.size());
  std::string_view after = reference.substr(content + plain.size());
  after.remove_prefix(chat_template.closing(after));
  // A last turn that ends in another marker may lack the space after it.
  if (!text.ends_with(after) && !is_blank(after)) return std::nullopt;
  if (text.ends_with(after)) text.remove_suffix(after.size());
  // The space after a header may be there only before text.
  if (!text.starts_with(trimmed_right(before))) return std::nullopt;
  std::size_t begin = std::ranges::mismatch(before, text).in1 - before.begin();
  if (!opening.trained && empty_reasoning_at(turn.content) == 0) {
    if (const std::size_t size = empty_reasoning_at(text.substr(begin)); size > 0) {
      const std::string_view space = opening.text.substr(trimmed_right(opening.text).size());
      begin += size;
      begin += std::ranges::mismatch(space, text.substr(begin)).in1 - space.begin();
    }
  }
  return ByteRange{static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(text.size())};
}

// Calls `request` for each answer, and `take` with each answer and its rendering, in order.
template <typename Request, typename Take>
void render_each(std::span<Answer* const> answers, Renderer& renderer, Request request, Take take) {
  RenderRequests requests;
  std::size_t taken = 0;
  for (const Answer* const answer : answers) {
    request(*answer, requests);
    if (requests.bytes() < kMostRequestBytes && answer != answers.back()) continue;
    for (const Rendering& rendering : requests.send(renderer)) {
      Answer& next = *answers[taken++];
      if (!rendering.refused()) take(next, rendering.text);
    }
  }
}

void search_by_replacing(std::span<Answer* const> answers, const ChatTemplate& chat_template) {
  const Message plain = trial_chat(2)[1];
  const auto request = [&plain](const Answer& answer, RenderRequests& requests) {
    std::vector<Message> messages = answer.chat->conversation->messages;
    messages[answer.message] = plain;
    requests.add(messages, answer.chat->conversation->tools);
  };
  const auto take = [&chat_template](Answer& answer, std::string_view reference) {
    answer.place =
        differing_turn(answer.chat->typeset->text, reference, answer.turn(), chat_template);
  };
  render_each(answers, chat_template.renderer(), request, take);
}

// Some templates show a tool's result only after a call, so that call can't be replaced.
// Rendered as the only answer, it shows what to look for after the answer before it.
// With `call_only`, it is for a template that drops a call's text and reasoning further on.
void search_by_isolating(std::span<Answer* const> answers, const ChatTemplate& chat_template,
                         bool call_only) {
  const auto request = [call_only](const Answer& answer, RenderRequests& requests) {
    Message turn = answer.turn();
    const std::string calls = R"({"tool_calls":)" + std::string(calls_of(turn)) + '}';
    if (call_only) turn = {.role = Role::kAssistant, .extra = calls};
    requests.add(std::array{trial_chat(1)[0], turn}, "");
  };
  const auto take = [&chat_template](Answer& answer, std::string_view alone) {
    const auto place =
        differing_turn(alone, chat_template.exchange(), answer.turn(), chat_template);
    const auto& earlier = std::span(answer.chat->conversation->messages).first(answer.message);
    const bool is_first = std::ranges::count(earlier, Role::kAssistant, &Message::role) == 0;
    const std::optional<ByteRange> last = is_first ? ByteRange() : (&answer - 1)->place;
    if (!place || !last) return;
    std::string_view turn = alone.substr(place->begin, place->end - place->begin);
    const std::string& text = answer.chat->typeset->text;
    // Gemma 4 puts the result inside the turn, which then doesn't end after the call.
    if (text.find(turn, last->end) == kNotFound) turn = chat_template.without_closing(turn);
    const std::size_t begin = text.find(turn, last->end);
    if (begin == kNotFound) return;
    answer.place = {static_cast<std::uint32_t>(begin),
                    static_cast<std::uint32_t>(begin + turn.size())};
  };
  render_each(answers, chat_template.renderer(), request, take);
}

std::vector<Answer*> lost_calls(std::vector<Answer>& answers) {
  std::vector<Answer*> lost;
  for (Answer& answer : answers) {
    if (!answer.place && !calls_of(answer.turn()).empty()) lost.push_back(&answer);
  }
  return lost;
}

std::string_view reasoning_of(const Message& turn, TextArena& arena) {
  const Fields extra(turn.extra.empty() ? "{}" : turn.extra);
  for (const std::string_view name : {"reasoning_content", "thinking", "reasoning"}) {
    if (extra[name].starts_with('"')) return stripped(decoded(extra[name], arena));
  }
  const std::size_t close = turn.content.find(kReasoningEnd);
  if (close == kNotFound) return {};
  const std::string_view before = turn.content.substr(0, close);
  const std::size_t open = before.rfind(kReasoningStart);
  return stripped(open == kNotFound ? before : before.substr(open + kReasoningStart.size()));
}

void judge(const Answer& answer, Typeset& out) {
  if (out.dropped != nullptr) return;
  if (!answer.place || (!out.answers.empty() && answer.place->begin < out.answers.back().end)) {
    out.dropped = unusable::kMaskUnknown;
    return;
  }
  const ByteRange place = out.answers.emplace_back(*answer.place);
  const auto shown = std::string_view(out.text).substr(place.begin, place.end - place.begin);
  TextArena arena;
  if (shown.find(reasoning_of(answer.turn(), arena)) == kNotFound) out.losses |= kReasoningLost;

  const std::size_t reasoning_end = answer.turn().content.find(kReasoningEnd);
  const std::string_view said = stripped(answer.turn().content.substr(
      reasoning_end == kNotFound ? 0 : reasoning_end + kReasoningEnd.size()));
  if (shown.find(said) == kNotFound) out.losses |= kTextLost;

  // The content may name the function too.
  const std::string_view content = stripped(answer.turn().content);
  const std::size_t at = std::min(shown.find(content), shown.size());
  std::string calls(shown.substr(0, at));
  calls += shown.substr(std::min(at + content.size(), shown.size()));
  for (const std::string_view name : called_names(answer.turn(), arena)) {
    const std::size_t found = calls.find(name);
    if (found == kNotFound) out.dropped = unusable::kToolCallLost;
    if (found != kNotFound) calls.erase(found, name.size());
  }
}

}  // namespace

void search_answers(std::span<const RenderedChat> chats, const ChatTemplate& chat_template) {
  std::vector<Answer> answers;
  for (const RenderedChat& chat : chats) {
    const std::vector<Message>& messages = chat.conversation->messages;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i].role == Role::kAssistant) answers.push_back({.chat = &chat, .message = i});
      if (messages[i].role == Role::kSystem &&
          chat.typeset->text.find(stripped(messages[i].content)) == kNotFound) {
        chat.typeset->losses |= kSystemLost;
      }
    }
  }
  std::vector<Answer*> sought;
  for (Answer& answer : answers) {
    const bool is_needed = chat_template.results_need_calls() && answer.precedes_result() &&
                           !answer.turn().extra.empty();
    if (!is_needed) sought.push_back(&answer);
  }
  search_by_replacing(sought, chat_template);
  // A call can be sought only once the answer before it is found, in either way.
  for (std::size_t before = SIZE_MAX; lost_calls(answers).size() < before;) {
    before = lost_calls(answers).size();
    search_by_isolating(lost_calls(answers), chat_template, false);
    search_by_isolating(lost_calls(answers), chat_template, true);
  }
  for (const Answer& answer : answers) judge(answer, *answer.chat->typeset);
}

}  // namespace tokenmill
