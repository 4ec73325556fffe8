#include "chat/chat_template.h"

#include <algorithm>
#include <array>

#include "base/quoting.h"
#include "chat/placeholder.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

constexpr std::string_view kTrialTools =
    R"([{"type":"function","function":{"name":"zq7tool","description":"A tool.","parameters":)"
    R"({"type":"object","properties":{"x":{"type":"string","description":"A value."}},)"
    R"("required":["x"]}}}])";

std::string trial_call(std::string_view arguments) {
  return R"({"tool_calls":[{"id":"call00001","type":"function","function":{"name":"zq7call",)"
         R"("arguments":)" +
         std::string(arguments) + "}}]}";
}

bool shows(const Rendering& rendering, std::string_view text) {
  return !rendering.refused() && rendering.text.find(text) != kNotFound;
}

// Of an empty reasoning block that `text` ends with, and the space after that. Some templates
// write only its end.
std::size_t empty_reasoning_size(std::string_view text) {
  std::size_t size = 0;
  std::string_view rest = text;
  for (const std::string_view tag : {kReasoningEnd, kReasoningStart}) {
    rest = trimmed_right(rest);
    if (!rest.ends_with(tag)) break;
    rest.remove_suffix(tag.size());
    size = text.size() - rest.size();
  }
  return size;
}

// What follows a message's placeholder. Empty if it isn't there.
std::string_view text_after(std::string_view text, std::size_t message) {
  const std::string content = placeholder(message);
  const std::size_t at = text.find(content);
  return at == kNotFound ? std::string_view() : text.substr(at + content.size());
}

}  // namespace

std::vector<Message> trial_chat(std::size_t turns) {
  static const std::array kContents{placeholder(0), placeholder(1), placeholder(2), placeholder(3)};
  std::vector<Message> messages(turns);
  for (std::size_t i = 0; i < turns; ++i) {
    messages[i] = {.role = i % 2 == 0 ? Role::kUser : Role::kAssistant, .content = kContents.at(i)};
  }
  return messages;
}

ChatTemplate::ChatTemplate(Renderer& renderer, const TemplateChoice& choice)
    : renderer_(&renderer),
      loaded_(renderer.load(choice)),
      exchange_(render_exchange()),
      markers_(*choice.files, loaded_.source, exchange_) {
  study_answers();
  study_tools();
}

std::string ChatTemplate::render_exchange() const {
  RenderRequests requests;
  requests.add(trial_chat(2), "");
  const Rendering exchange = requests.send(*renderer_).at(0);
  if (shows(exchange, placeholder(0)) && shows(exchange, placeholder(1))) return exchange.text;
  throw Error(
      printable(loaded_.name + ": given a question and an answer, the chat template " +
                (exchange.refused() ? "fails (" + exchange.text + ')' : "doesn't show both") +
                "; mend it, or pass another with --chat-template"));
}

void ChatTemplate::study_answers() {
  RenderRequests requests;
  requests.add(trial_chat(1), "");
  requests.add(trial_chat(1), "", RenderMode::kGenerationPrompt);
  requests.add(trial_chat(4), "");
  const std::vector<Rendering> trials = requests.send(*renderer_);
  if (!trials[0].refused() && !trials[1].refused()) {
    // From a marker's start: without the prompt, some templates end in another marker.
    const std::string_view prompted = trials[1].text;
    std::size_t common = std::ranges::mismatch(prompted, trials[0].text).in1 - prompted.begin();
    if (common < trials[0].text.size()) common = std::min(common, prompted.rfind('<', common));
    header_ = prompted.substr(common);
  }
  for (const std::size_t answer : {1, 3}) {
    const std::string_view text = trials[2].text;
    const std::size_t question = text.find(placeholder(answer - 1));
    const std::size_t content = text.find(placeholder(answer));
    if (header_.empty() || trials[2].refused() || content == kNotFound) continue;
    const std::size_t header = text.substr(0, content).rfind(header_);
    if (header == kNotFound || header < question) continue;
    openings_.emplace_back(text.substr(0, content).substr(header + header_.size()));
  }

  study_closing(trials[2].refused() ? "" : text_after(trials[2].text, 1));
}

void ChatTemplate::study_closing(std::string_view after_earlier_answer) {
  const auto through_marker = [this](std::string_view text) {
    const std::string_view marker = markers_.first_in(text);
    return marker.empty() ? text.size() : marker.data() + marker.size() - text.data();
  };
  const std::string_view after = text_after(exchange_, 1);
  std::size_t size = through_marker(after);
  // Some close the answer and then the turn. A marker that opens an answer opens the next turn.
  std::string_view openers = text_after(exchange_, 0);
  openers = openers.substr(0, openers.find(placeholder(1)));
  openers.remove_prefix(through_marker(openers));
  for (std::string_view next; !(next = markers_.first_in(after.substr(size))).empty();) {
    if (next.data() != after.data() + size || openers.find(next) != kNotFound ||
        !after_earlier_answer.starts_with(after.substr(0, size + next.size()))) {
      break;
    }
    size += next.size();
  }
  closing_ = trimmed_right(after.substr(0, size));

  // Under another model's tokenizer, markers are mere text.
  std::string_view tag = trimmed(after_earlier_answer);
  tag = tag.substr(0, tag.find('>') + 1);
  if (tag.starts_with('<') && tag.find_first_of(kWhiteSpace) == kNotFound) earlier_tag_ = tag;
}

void ChatTemplate::study_tools() {
  const std::string with_object = trial_call(R"({"x":"y"})");
  const std::string with_string = trial_call(R"("{\"x\": \"y\"}")");
  const std::array<Message, 2> calls{
      {{.role = Role::kAssistant, .extra = with_object},
       {.role = Role::kAssistant, .extra = with_string, .null_content = true}}};
  const Message result{
      .role = Role::kTool, .content = "zq7result", .extra = R"({"tool_call_id":"call00001"})"};
  const std::vector<Message> chat = trial_chat(2);
  RenderRequests requests;
  requests.add(chat, kTrialTools);
  for (const Message& call : calls) {
    requests.add(std::array{chat[0], call}, kTrialTools);
    requests.add(std::array{chat[0], call, result, chat[1]}, kTrialTools);
  }
  requests.add(std::array{chat[0], chat[1], result, chat[1]}, kTrialTools);
  const std::vector<Rendering> trials = requests.send(*renderer_);
  // A refusal shows nothing either way, and each row will be judged by its own rendering.
  const auto may_show = [&trials](std::size_t first, std::string_view text) {
    const Rendering& one = trials[first];
    const Rendering& other = trials[first + 2];
    return shows(one, text) || shows(other, text) || (one.refused() && other.refused());
  };
  shows_tools_ = trials[0].refused() || shows(trials[0], "zq7tool");
  shows_calls_ = may_show(1, "zq7call");
  shows_results_ = may_show(2, result.content);
  results_need_calls_ = !shows(trials.back(), result.content);
  takes_structured_calls_ = shows(trials[2], "zq7tool") && shows(trials[2], "zq7call");
}

Opening ChatTemplate::opening(std::string_view before) const {
  if (const std::size_t size = empty_reasoning_size(before); size > 0) {
    return {.text = before.substr(before.size() - size), .trained = false};
  }
  for (const std::string& text : openings_) {
    if (before.ends_with(text) &&
        before.substr(0, before.size() - text.size()).ends_with(header_)) {
      return {.text = text};
    }
  }
  return {};
}

std::size_t ChatTemplate::closing(std::string_view after) const {
  if (!closing_.empty() && after.starts_with(closing_)) return closing_.size();
  // Earlier answers may end otherwise than the last, or only with the next turn's marker.
  const std::size_t space = std::min(after.find_first_not_of(kWhiteSpace), after.size());
  const std::string_view marker = markers_.first_in(after.substr(space, 256));
  if (!marker.empty() && marker.data() == after.data() + space) return space + marker.size();
  const bool has_tag = !earlier_tag_.empty() && after.substr(space).starts_with(earlier_tag_);
  return has_tag ? space + earlier_tag_.size() : 0;
}

void ChatTemplate::note_refusal(const std::string& why) const {
  const std::scoped_lock held(refusal_lock_);
  if (refusal_.empty()) refusal_ = why;
}

std::string ChatTemplate::refusal() const {
  const std::scoped_lock held(refusal_lock_);
  return refusal_;
}

}  // namespace tokenmill
