#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chat/chat_template.h"

namespace tokenmill {

// A rendered conversation.
struct Typeset {
  std::string text;
  std::vector<ByteRange> answers;  // Of each assistant turn, from its start through its end marker.
  std::vector<ByteRange> literal;  // As in MarkedText.
  std::uint8_t losses = 0;         // As in Row.
  const char* dropped = nullptr;
};

// What the template makes of every plain conversation with the same roles: its own text, with a
// slot for each content.
class Skeleton {
 public:
  // What such conversations share. Empty for one that has more than roles and text, or an answer
  // that is blank.
  static void shape_of(const Conversation& conversation, std::string& shape);
  // The request that a skeleton is made from.
  static void request(std::string_view shape, RenderRequests& requests);

  Skeleton(std::string_view shape, Rendering rendering, const ChatTemplate& chat_template);

  // If it is proven that the template would give the same, fills `out` with no rendering.
  bool fill(const Conversation& conversation, Typeset& out) const;
  // If `out.text` is the skeleton with each content as it is or trimmed, fills the rest.
  bool match(const Conversation& conversation, Typeset& out) const;

 private:
  struct Slot {
    std::string before;  // The template's text since the last slot.
    std::size_t message = 0;
    bool trimmed = false;
    bool is_answer = false;
    std::uint32_t lead = 0;  // An answer starts so much before its content,
    std::uint32_t tail = 0;  // and ends so much after it.
  };

  [[nodiscard]] bool meets_conditions(const Conversation& conversation) const;
  static void note_answer(const Slot& slot, std::size_t begin, std::size_t end, Typeset& out);

  std::vector<Slot> slots_;
  std::string last_text_;
  Rendering conditions_;
  bool usable_ = false;  // Every answer has one slot, and they are in order.
  std::uint8_t losses_ = 0;
};

}  // namespace tokenmill
