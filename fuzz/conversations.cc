#include <array>
#include <string>

#include "base/utf8.h"
#include "chat/detection.h"
#include "chat/record_reader.h"
#include "chat/tool_calls.h"
#include "chat/unusable.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"
#include "fuzz.h"

// A record is read as the schema that it is detected to have, stored in a batch, and spelled again.

namespace tokenmill {

void fuzz(std::string_view input) {
  const std::array records{std::string(trimmed(input))};
  if (!records[0].starts_with('{') || !is_json(records[0])) return;
  const std::string name = detect_schema(records, "", "fuzzed");
  if (name == kPlainTextSchema) return;
  const Schema schema = schema_named(name, {});
  const ChatReading reading;
  RecordReader reader(schema, reading);
  try {
    const Conversation& read = reader.read(records[0]);
    Batch batch;
    store_conversation(read, batch.text, batch.chats);
    require(utf8::is_valid(batch.text_of(0)), "a conversation's text is UTF-8");
    Conversation loaded;
    load_conversation(batch, 0, loaded);
    require(loaded.messages == read.messages && loaded.rejected == read.rejected &&
                loaded.tools == read.tools && loaded.prompt_size == read.prompt_size,
            "a conversation reads back");
    Buffer<char> json;
    append_messages(loaded.messages, true, json);
    require(is_json(as_text(json)), "its messages are JSON");
    require(loaded.tools.empty() || is_json(loaded.tools), "its tools are JSON");
    TextArena arena;
    for (const Message& message : loaded.messages) called_names(message, arena);
  } catch (const unusable::Because& because) {
    require(because.reason != nullptr, "a dropped conversation has a reason");
  }
}

}  // namespace tokenmill
