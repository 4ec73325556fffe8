#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chat/conversation.h"
#include "tokenizer/added_tokens.h"

namespace tokenmill {

// The tokens that give a conversation its structure: the special ones, and the other added tokens
// that the template frames turns with. A message that spells one must not be able to forge a turn.
class Markers {
 public:
  // `plain_rendering` is what the template makes of a conversation with no tools.
  Markers(const TokenizerFiles& files, std::string_view template_source,
          std::string_view plain_rendering);

  // A view into `text`, or empty if it has none.
  [[nodiscard]] std::string_view first_in(std::string_view text) const;

  // Puts flags around each spelling of a marker, which a template passes on as any other text.
  void flag(Conversation& conversation, TextArena& arena) const;
  // Takes the flags out of a rendering, and gives the places of what they flagged. `places` are
  // in order, and are moved along.
  std::vector<ByteRange> unflag(std::string& text, std::span<ByteRange> places) const;

 private:
  std::string_view flagged(std::string_view text, TextArena& arena) const;

  AddedTokenMatcher matcher_;
};

}  // namespace tokenmill
