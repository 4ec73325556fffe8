#include "chat/conversation.h"

#include <array>

#include "base/bytes.h"
#include "formats/json_string.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kBetweenParts = "\n\n";
constexpr std::array<std::string_view, 4> kRoleNames{"system", "user", "assistant", "tool"};

// A row of Batch::chats is one of these, and then a StoredMessage for each message.
struct StoredHead {
  std::uint32_t tools_bytes;
  std::uint32_t messages;
  std::uint32_t rejected;
  std::uint32_t prompt_size;
};

struct StoredMessage {
  std::uint32_t content_bytes;
  std::uint32_t extra_bytes;
  Role role;
  bool null_content;
  bool trained;
  bool unused = false;  // Padding would be spooled uninitialized.
};

template <typename Sized>
std::uint32_t size_of(const Sized& sized) {
  return static_cast<std::uint32_t>(sized.size());
}

}  // namespace

void Conversation::clear() {
  tools = {};
  messages.clear();
  rejected.clear();
  prompt_size = 0;
}

Buffer<char>& TextArena::fresh() {
  if (used_ == buffers_.size()) buffers_.emplace_back();
  buffers_[used_].clear();
  return buffers_[used_++];
}

std::string_view TextArena::copy(std::string_view text) {
  Buffer<char>& buffer = fresh();
  buffer.append(text);
  return as_text(buffer);
}

void store_conversation(const Conversation& conversation, Column<char>& text, Column<char>& chats) {
  const auto add_part = [&text](std::string_view part) {
    if (!part.empty() && text.values.size() > text.offsets.back()) {
      text.values.append(kBetweenParts);
    }
    text.values.append(part);
  };
  const StoredHead head{size_of(conversation.tools), size_of(conversation.messages),
                        size_of(conversation.rejected),
                        static_cast<std::uint32_t>(conversation.prompt_size)};
  chats.values.append(bytes_of(&head));
  add_part(conversation.tools);
  for (const auto* const messages : {&conversation.messages, &conversation.rejected}) {
    for (const Message& message : *messages) {
      const StoredMessage stored{size_of(message.content), size_of(message.extra), message.role,
                                 message.null_content, message.trained};
      chats.values.append(bytes_of(&stored));
      add_part(message.content);
      add_part(message.extra);
    }
  }
  text.end_row();
  chats.end_row();
}

void load_conversation(const Batch& batch, std::size_t row, Conversation& conversation) {
  const std::string_view chat = as_text(batch.chats.slice(row, row + 1));
  const std::string_view text = batch.text_of(row);
  std::size_t taken = 0;
  const auto take_part = [&](std::size_t size) {
    if (size > 0 && taken > 0) taken += kBetweenParts.size();
    taken += size;
    return text.substr(taken - size, size);
  };
  const auto head = number_at<StoredHead>(chat, 0);
  conversation.clear();
  conversation.tools = take_part(head.tools_bytes);
  conversation.prompt_size = head.prompt_size;
  for (std::size_t i = 0; i < head.messages + head.rejected; ++i) {
    const auto stored = number_at<StoredMessage>(chat, sizeof head + (i * sizeof(StoredMessage)));
    (i < head.messages ? conversation.messages : conversation.rejected)
        .push_back({.role = stored.role,
                    .content = take_part(stored.content_bytes),
                    .extra = take_part(stored.extra_bytes),
                    .null_content = stored.null_content,
                    .trained = stored.trained});
  }
}

void append_messages(std::span<const Message> messages, bool weights, Buffer<char>& out) {
  out.push_back('[');
  for (const Message& message : messages) {
    if (&message != messages.data()) out.push_back(',');
    out.append(R"({"role":")"sv);
    out.append(kRoleNames[static_cast<std::size_t>(message.role)]);
    out.append(R"(","content":)"sv);
    message.null_content ? out.append("null"sv) : append_json_string(message.content, out);
    if (weights && !message.trained) out.append(R"(,"weight":0)"sv);
    out.push_back(message.extra.empty() ? '}' : ',');
    if (!message.extra.empty()) out.append(message.extra.substr(1));
  }
  out.push_back(']');
}

}  // namespace tokenmill
