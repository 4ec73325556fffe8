#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "chat/skeleton.h"

namespace tokenmill {

// Renders conversations and finds their answers, for one thread. Each goes the cheapest way that
// is exact: a proven skeleton, a rendering that fits a skeleton, or search_answers().
class Typesetter {
 public:
  // With `parse_markers`, a marker that a message spells is that token.
  Typesetter(const ChatTemplate& chat_template, bool parse_markers)
      : template_(&chat_template), parse_markers_(parse_markers) {}

  // None is a pair. It may change them.
  void run(std::span<Conversation> conversations, std::span<Typeset> out);

 private:
  void find_skeletons(std::span<const Conversation> conversations);
  [[nodiscard]] bool spells_marker(const Conversation& conversation) const;
  [[nodiscard]] bool loses_tool_use(const Conversation& conversation);
  void render(std::span<Conversation> conversations, std::span<Typeset> out);

  const ChatTemplate* template_;
  bool parse_markers_;
  std::unordered_map<std::string, Skeleton> by_shape_;
  std::size_t cached_messages_ = 0;
  // Those of the present call.
  std::vector<const Skeleton*> skeletons_;
  std::vector<std::size_t> to_render_;
  TextArena arena_;
};

}  // namespace tokenmill
