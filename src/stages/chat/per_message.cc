#include <cstring>
#include <utility>

#include "base/quoting.h"
#include "chat/json_strings.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"
#include "simd/kernels.h"
#include "stages/chat/chat_stages.h"

namespace tokenmill {
namespace {

class PerMessage final : public Stage {
 public:
  PerMessage(std::unique_ptr<Stage> stage, bool in_json)
      : stage_(std::move(stage)), in_json_(in_json) {}

  void run(Batch& batch) override {
    parts_.clear();
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      change_parts(batch, row, [this](std::string_view part) {
        parts_.text.values.append(part);
        parts_.text.end_row();
        parts_.rows.emplace_back();
        return part;
      });
    }
    pad(parts_.text);
    stage_->run(parts_);

    text_.clear();
    chats_.clear();
    std::size_t next = 0;
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped != nullptr) {
        text_.values.append(batch.text_of(row));
        text_.end_row();
        chats_.end_row();
        continue;
      }
      // The stage drops a part only if nothing but space is left of it.
      change_parts(batch, row, [&](std::string_view) {
        const std::size_t part = next++;
        return parts_.rows[part].dropped == nullptr ? parts_.text_of(part) : "";
      });
      store_conversation(chat_, text_, chats_);
    }
    pad(text_);
    std::swap(batch.text, text_);
    std::swap(batch.chats, chats_);
  }

 private:
  static void pad(Column<char>& text) {
    std::memset(text.values.room_for(simd::kPadding), 0, simd::kPadding);
  }

  // Masking must not take the n of a \n for the start of an address, so JSON goes string by string.
  std::string_view changed(std::string_view text, const StringChange& change) {
    const bool is_container = text.starts_with('{') || text.starts_with('[');
    if (!in_json_ || !is_container || !is_json(trimmed(text))) return change(text);
    return with_strings_changed(
        text, [&](std::string_view inner) { return changed(inner, change); }, arena_);
  }

  void change_parts(const Batch& batch, std::size_t row, const StringChange& change) {
    arena_.clear();
    load_conversation(batch, row, chat_);
    if (in_json_) chat_.tools = changed(chat_.tools, change);
    for (auto* const messages : {&chat_.messages, &chat_.rejected}) {
      for (Message& message : *messages) {
        message.content = changed(message.content, change);
        if (in_json_) message.extra = changed(message.extra, change);
      }
    }
  }

  std::unique_ptr<Stage> stage_;
  bool in_json_;
  Batch parts_;
  Conversation chat_;
  TextArena arena_;
  Column<char> text_;
  Column<char> chats_;
};

class TextKeeping final : public Stage {
 public:
  TextKeeping(std::unique_ptr<Stage> stage, std::string name)
      : stage_(std::move(stage)), name_(std::move(name)) {}

  void run(Batch& batch) override {
    const std::string before(as_text(batch.text.values));
    const std::vector<std::uint64_t> offsets = batch.text.offsets;
    stage_->run(batch);
    if (as_text(batch.text.values) == before && batch.text.offsets == offsets) return;
    throw UsageError("the stage " + printable(name_) +
                     " changed a conversation's text; for conversations, a stage may only keep "
                     "(True) or drop (False); change the messages before you pass them");
  }

 private:
  std::unique_ptr<Stage> stage_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Stage> per_message_stage(std::unique_ptr<Stage> stage, bool in_json) {
  return std::make_unique<PerMessage>(std::move(stage), in_json);
}

std::unique_ptr<Stage> text_keeping_stage(std::unique_ptr<Stage> stage, std::string name) {
  return std::make_unique<TextKeeping>(std::move(stage), std::move(name));
}

}  // namespace tokenmill
