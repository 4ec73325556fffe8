#include "chat/typesetter.h"

#include <algorithm>
#include <set>
#include <utility>

#include "chat/answer_search.h"
#include "chat/tool_calls.h"
#include "chat/unusable.h"

namespace tokenmill {

void Typesetter::run(std::span<Conversation> conversations, std::span<Typeset> out) {
  arena_.clear();
  to_render_.clear();
  find_skeletons(conversations);
  for (std::size_t i = 0; i < conversations.size(); ++i) {
    out[i].text.clear();
    out[i].answers.clear();
    out[i].literal.clear();
    out[i].losses = 0;
    out[i].dropped = loses_tool_use(conversations[i]) ? unusable::kToolCallLost : nullptr;
    if (out[i].dropped != nullptr) continue;
    const bool filled = skeletons_[i] != nullptr && !spells_marker(conversations[i]) &&
                        skeletons_[i]->fill(conversations[i], out[i]);
    if (!filled) to_render_.push_back(i);
  }
  render(conversations, out);
}

void Typesetter::find_skeletons(std::span<const Conversation> conversations) {
  constexpr std::size_t kMostCachedMessages = 100'000;
  if (cached_messages_ > kMostCachedMessages) {
    by_shape_.clear();
    cached_messages_ = 0;
  }
  std::vector<std::string> shapes(conversations.size());
  std::set<std::string_view> missing;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    Skeleton::shape_of(conversations[i], shapes[i]);
    if (!shapes[i].empty() && !by_shape_.contains(shapes[i])) missing.insert(shapes[i]);
  }
  RenderRequests requests;
  for (const std::string_view shape : missing) Skeleton::request(shape, requests);
  auto shape = missing.begin();
  for (Rendering& rendering : requests.send(template_->renderer())) {
    by_shape_.try_emplace(std::string(*shape), *shape, std::move(rendering), *template_);
    cached_messages_ += shape++->size();
  }
  skeletons_.clear();
  for (const std::string& one : shapes) {
    skeletons_.push_back(one.empty() ? nullptr : &by_shape_.at(one));
  }
}

bool Typesetter::spells_marker(const Conversation& conversation) const {
  return !parse_markers_ && std::ranges::any_of(conversation.messages, [this](const Message& turn) {
    return !template_->markers().first_in(turn.content).empty();
  });
}

bool Typesetter::loses_tool_use(const Conversation& conversation) {
  return std::ranges::any_of(conversation.messages, [this](const Message& turn) {
    if (turn.role == Role::kTool) return !template_->shows_results();
    return !template_->shows_calls() && !called_names(turn, arena_).empty();
  });
}

void Typesetter::render(std::span<Conversation> conversations, std::span<Typeset> out) {
  const Markers& markers = template_->markers();
  RenderRequests requests;
  for (const std::size_t i : to_render_) {
    if (!parse_markers_) markers.flag(conversations[i], arena_);
    requests.add(conversations[i].messages, conversations[i].tools);
  }
  std::vector<RenderedChat> unmatched;
  auto next = to_render_.begin();
  for (Rendering& rendering : requests.send(template_->renderer())) {
    const std::size_t i = *next++;
    if (rendering.refused()) {
      out[i].dropped = unusable::kTemplateRefused;
      template_->note_refusal(rendering.text);
      continue;
    }
    out[i].text = std::move(rendering.text);
    if (!conversations[i].tools.empty() && !template_->shows_tools()) out[i].losses = kToolsLost;
    if (skeletons_[i] == nullptr || !skeletons_[i]->match(conversations[i], out[i])) {
      unmatched.push_back({&conversations[i], &out[i]});
    }
  }
  search_answers(unmatched, *template_);
  if (parse_markers_) return;
  for (const std::size_t i : to_render_)
    out[i].literal = markers.unflag(out[i].text, out[i].answers);
}

}  // namespace tokenmill
