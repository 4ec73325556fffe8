#include "chat/chat_source.h"

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.h"
#include "chat/record_reader.h"
#include "chat/unusable.h"
#include "formats/shards/record_shape.h"
#include "simd/kernels.h"

namespace tokenmill {
namespace {

struct Context {
  const Schema* schema;
  const ChatReading* reading;
  std::atomic<std::uint64_t>* table_bytes;
};

class ChatParser final : public Parser {
 public:
  ChatParser(std::shared_ptr<const Parser> records, Context context)
      : records_(std::move(records)), context_(context) {}

  void parse(Batch& batch) const override {
    records_->parse(batch);
    batch.text.clear();
    const std::vector<std::string> fields = context_.schema->fields();
    RecordReader reader(*context_.schema, *context_.reading);
    for (std::size_t i = 0; i < batch.rows.size(); ++i) add_row(reader, fields, i, batch);
    std::memset(batch.text.values.room_for(simd::kPadding), 0, simd::kPadding);
    if (batch.table) *context_.table_bytes += batch.text.values.size();
  }

 private:
  static void add_row(RecordReader& reader, const std::vector<std::string>& fields, std::size_t i,
                      Batch& batch) {
    Row& row = batch.rows[i];
    std::string_view record = record_with(fields, batch, i);
    std::string mended;
    if (batch.table && !utf8::is_valid(record)) {
      record = mended = utf8::repaired(record);
      row.repaired = true;
    }
    const auto keep_record = [&] {
      batch.text.values.append(record);
      batch.text.end_row();
      batch.chats.end_row();
    };
    try {
      store_conversation(reader.read(record, batch.table != nullptr), batch.text, batch.chats);
      row.repaired |= reader.repaired();
    } catch (const unusable::Because& because) {
      keep_record();
      row.dropped = because.reason;
    } catch (const Error& error) {
      keep_record();
      batch.reject_row(i, error.what());
    }
  }

  std::shared_ptr<const Parser> records_;
  Context context_;
};

class ChatSource final : public Source {
 public:
  ChatSource(std::unique_ptr<Source> records, Context context)
      : records_(std::move(records)), context_(context) {}

  bool read(Batch& batch) override { return records_->read(batch); }
  [[nodiscard]] std::uint64_t position() const override { return records_->position(); }
  [[nodiscard]] std::shared_ptr<const Parser> parser() const override {
    return std::make_shared<ChatParser>(records_->parser(), context_);
  }
  [[nodiscard]] std::size_t decoded_bytes(const Batch& batch) const override {
    return records_->decoded_bytes(batch);
  }

 private:
  std::unique_ptr<Source> records_;
  Context context_;
};

}  // namespace

std::unique_ptr<Source> chat_source(std::unique_ptr<Source> records, const Schema& schema,
                                    const ChatReading& reading,
                                    std::atomic<std::uint64_t>& table_bytes) {
  return std::make_unique<ChatSource>(std::move(records), Context{&schema, &reading, &table_bytes});
}

}  // namespace tokenmill
