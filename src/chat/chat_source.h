#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "chat/message_reader.h"
#include "chat/schema.h"
#include "formats/source.h"

namespace tokenmill {

// The same records, whose parser goes on to fill Batch::text and Batch::chats. A row that it drops
// or rejects has its record for a text. The size of a table's conversations, which is known only
// then, is added to `table_bytes`. All three must outlive the parser.
std::unique_ptr<Source> chat_source(std::unique_ptr<Source> records, const Schema& schema,
                                    const ChatReading& reading,
                                    std::atomic<std::uint64_t>& table_bytes);

}  // namespace tokenmill
