#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chat/conversation.h"
#include "chat/fields.h"
#include "chat/tool_calls.h"

namespace tokenmill {

// How records are fitted to the chat template.
struct ChatReading {
  // A message keeps the members that this mentions, besides the usual ones. Without it, all.
  std::optional<std::string> template_source;
  bool structures_glaive = true;  // Otherwise its functions and calls stay text.
};

// Whether a JSON value is a string that spells a list of messages, as CSV and some tables hold it.
bool is_wrapped_messages(std::string_view value);

// Reads the JSON values that hold turns. Throws unusable::Because for a conversation that is to be
// dropped, and Error, with the reason to reject the record, for a value of the wrong type.
class MessageReader {
 public:
  explicit MessageReader(const ChatReading& reading) : reading_(&reading) {}

  // Ends the life of all that it has given.
  void begin_record();
  [[nodiscard]] bool repaired() const { return repaired_; }
  TextArena& arena() { return arena_; }

  // Of a string or a number. Empty for no value.
  std::string_view text(std::string_view value, std::string_view field);
  // The JSON that a string holds, or else the value itself. Empty if the string holds none.
  std::string_view unwrapped(std::string_view value);
  // Of a string, or of a list of text parts.
  std::string_view content(std::string_view value, std::string_view field);
  // Appends a message, or a list of them.
  void add_messages(std::string_view value, std::string_view field, std::vector<Message>& out);

 private:
  Message read_message(std::string_view object, std::string_view field);
  std::string_view extra_members();
  std::string_view with_call(std::string_view extra, std::string_view functions);

  const ChatReading* reading_;
  TextArena arena_;
  Fields members_;  // Of the message being read.
  CallNumbering numbering_;
  bool repaired_ = false;
};

}  // namespace tokenmill
