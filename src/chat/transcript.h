#pragma once

#include <string_view>
#include <vector>

#include "chat/conversation.h"

// Conversations that are written as one string, with a marker before each turn.

namespace tokenmill {

// Appends the turns after SYSTEM:, USER:, ASSISTANT: and FUNCTION RESPONSE:, trimmed and without
// <|endoftext|>. Text before the first marker is a turn of `first_role`.
void read_glaive(std::string_view text, Role first_role, TextArena& arena,
                 std::vector<Message>& messages);

// Moves the functions in the system turn to `tools`, and makes tool calls of <functioncall>.
// Changes nothing if any of them is not JSON, so the row keeps them as text.
void structure_glaive(Conversation& conversation, TextArena& arena);

// For Anthropic's "\n\nHuman: ...\n\nAssistant: ...". Returns false if it isn't that.
bool read_human_assistant(std::string_view text, std::vector<Message>& messages);

}  // namespace tokenmill
