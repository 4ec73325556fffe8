#pragma once

#include <span>

#include "chat/skeleton.h"

namespace tokenmill {

struct RenderedChat {
  const Conversation* conversation;
  Typeset* typeset;  // With its text.
};

// Finds the answers in renderings that fit no skeleton: the template may have rewritten them, and
// they may be tool calls. Each is rendered once more with a placeholder in its stead, and is what
// then differs. Sets the losses too, or drops the conversation.
void search_answers(std::span<const RenderedChat> chats, const ChatTemplate& chat_template);

}  // namespace tokenmill
