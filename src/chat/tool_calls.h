#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "chat/conversation.h"

namespace tokenmill {

// Turns the calls of sets that have no ids for them into OpenAI's form, for one conversation.
class CallNumbering {
 public:
  // `functions` is sound JSON: an object with a name and arguments, or a list of them. Returns
  // what Message::extra needs, or nothing if it is something else.
  std::string_view call(std::string_view functions, TextArena& arena);
  // Message::extra for the next result. Empty if every call has had one.
  std::string_view result(TextArena& arena);

 private:
  std::size_t calls_ = 0;
  std::size_t answered_ = 0;
};

// A sound JSON array of tools, compact, and empty if it has none. With `wrap`, a bare function
// becomes {"type": "function", "function": ...}.
std::string_view tool_list(std::string_view array, bool wrap, TextArena& arena);

// A message's tool_calls, as JSON. Empty if it has none.
std::string_view calls_of(const Message& message);

// The names of the functions that a message calls.
std::vector<std::string_view> called_names(const Message& message, TextArena& arena);

}  // namespace tokenmill
