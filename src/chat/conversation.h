#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "base/batch.h"

namespace tokenmill {

enum class Role : std::uint8_t { kSystem, kUser, kAssistant, kTool };

struct Message {
  Role role = Role::kUser;
  std::string_view content{};
  std::string_view extra{};  // Its other members, such as tool_calls, as a JSON object; or empty.
  bool null_content = false;
  bool trained = true;  // False for an answer of weight 0.

  bool operator==(const Message&) const = default;
};

// A conversation or a preference pair. It owns none of its text.
struct Conversation {
  std::string_view tools;  // A JSON array, or empty.
  std::vector<Message> messages;
  // A pair's other conversation is the first `prompt_size` messages and then these.
  std::vector<Message> rejected;
  std::size_t prompt_size = 0;

  void clear();
};

// Holds texts that a Conversation points to.
class TextArena {
 public:
  // An empty buffer, which stays where it is until clear().
  Buffer<char>& fresh();
  std::string_view copy(std::string_view text);
  void clear() { used_ = 0; }

 private:
  std::deque<Buffer<char>> buffers_;
  std::size_t used_ = 0;
};

// Ends a row in both columns. `text` gets all that the conversation says, with an empty line
// between the parts, so filters and --dedup can take it for a document. `chats` gets the rest.
void store_conversation(const Conversation& conversation, Column<char>& text, Column<char>& chats);

// It points into Batch::text.
void load_conversation(const Batch& batch, std::size_t row, Conversation& conversation);

// As a JSON array in OpenAI's form. `weights` adds "weight": 0 to untrained answers.
void append_messages(std::span<const Message> messages, bool weights, Buffer<char>& out);

}  // namespace tokenmill
