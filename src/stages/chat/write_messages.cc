#include <cstring>
#include <span>
#include <utility>

#include "chat/conversation.h"
#include "formats/shards/json_text.h"
#include "formats/shards/record_shape.h"
#include "simd/kernels.h"
#include "stages/chat/chat_stages.h"

namespace tokenmill {
namespace {

class WriteMessages final : public Stage {
 public:
  explicit WriteMessages(std::vector<std::string> kept_fields) : kept_(std::move(kept_fields)) {}

  void run(Batch& batch) override {
    records_.clear();
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped == nullptr) write(batch, row, records_.values);
      records_.end_row();
    }
    std::memset(records_.values.room_for(simd::kPadding), 0, simd::kPadding);
    std::swap(batch.records, records_);
    batch.table.reset();
  }

 private:
  void write(const Batch& batch, std::size_t row, Buffer<char>& out) {
    load_conversation(batch, row, chat_);
    const auto add = [&out](std::string_view name, std::span<const Message> messages) {
      begin_member(name, out);
      append_messages(messages, true, out);
    };
    out.push_back('{');
    if (chat_.rejected.empty()) {
      add("messages", chat_.messages);
    } else {
      add("prompt", std::span(chat_.messages).first(chat_.prompt_size));
      add("chosen", std::span(chat_.messages).subspan(chat_.prompt_size));
      add("rejected", chat_.rejected);
    }
    if (!chat_.tools.empty()) append_member(R"("tools")", chat_.tools, out);
    for (const std::string& field : kept_) {
      const std::string_view value = find_field(record_with(kept_, batch, row), field);
      if (value.empty()) continue;
      begin_member(field, out);
      out.append(value);
    }
    out.push_back('}');
  }

  std::vector<std::string> kept_;
  Conversation chat_;
  Column<char> records_;
};

}  // namespace

std::unique_ptr<Stage> write_messages_stage(std::vector<std::string> kept_fields) {
  return std::make_unique<WriteMessages>(std::move(kept_fields));
}

}  // namespace tokenmill
