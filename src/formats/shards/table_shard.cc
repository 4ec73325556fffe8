#include "formats/shards/table_shard.h"

#include <optional>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/arrow_builder.h"
#include "formats/shards/arrow_json.h"
#include "formats/shards/row_spool.h"
#include "formats/shards/table_library.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// A row group ends with the row that takes it to this size. Changing it changes the files.
constexpr std::size_t kGroupBytes = std::size_t{8} << 20;

// In the spool, a row is this, its tokens, its fields as JSON, and space up to a multiple of four.
struct RowHead {
  std::uint64_t tokens;
  std::uint64_t json_bytes;

  [[nodiscard]] std::size_t padding() const { return -json_bytes % 4; }
};

class TableSink final : public Sink {
 public:
  TableSink(std::string_view format, const Staging& staging, const fs::path& path,
            std::shared_ptr<Columns> columns)
      : format_(format),
        columns_(std::move(columns)),
        file_(staging, path),
        spool_(staging, path.native() + ".rows") {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    const RecordShape& shape = columns_->shape();
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      columns_->settle(batch, row);
      const std::string_view fields = fields_of(batch, row, shape);
      const RowHead head{.tokens = shape.tokens ? batch.tokens.length(row) : 0,
                         .json_bytes = fields.size()};
      spool_.append(bytes_of(&head));
      if (shape.tokens)
        spool_.append(bytes_of(batch.tokens.slice(row, row + 1).data(), head.tokens));
      spool_.append(fields);
      spool_.append({"   ", head.padding()});
      if (spool_.size() >= kGroupBytes) write_spooled();
    }
  }

  void commit(std::vector<FileSummary>& files) override {
    write_spooled();
    std::exchange(encoder_, nullptr)->finish(file_);
    files.push_back(file_.commit());
  }

 private:
  void write_spooled() {
    if (!encoder_) encoder_ = table_library().encoder(format_);
    const Buffer<char> spooled = spool_.take();
    for (std::string_view rows = as_text(spooled); !rows.empty();) write_group(rows);
  }

  // Takes all the rows, unless a dictionary fills up first.
  void write_group(std::string_view& rows) {
    const ArrowType& columns = columns_->settle();
    ArrowBuilder builder(columns);
    while (!rows.empty() && !builder.is_crowded()) {
      const auto head = number_at<RowHead>(rows, 0);
      const std::span tokens(reinterpret_cast<const std::uint32_t*>(rows.data() + sizeof head),
                             head.tokens);
      rows.remove_prefix(sizeof head + tokens.size_bytes());
      builder.append_row(tokens, rows.substr(0, head.json_bytes));
      rows.remove_prefix(head.json_bytes + head.padding());
    }
    ArrowOwner<ArrowSchema> schema;
    ArrowOwner<ArrowArray> array;
    columns.export_to(*schema.raw());
    std::move(builder).export_to(*array.raw());
    encoder_->write(*schema.raw(), *array.raw(), file_);
  }

  std::string format_;
  std::shared_ptr<Columns> columns_;
  StagedFile file_;
  RowSpool spool_;
  std::unique_ptr<TableEncoder> encoder_;  // From the first row group on.
};

class TableReader final : public ShardReader {
 public:
  TableReader(std::string_view format, const fs::path& path, bool tokens)
      : path_(path), tokens_(tokens), decoder_(table_library().decoder(format, path)) {}

  void read(Batch& batch) override {
    ArrowOwner<ArrowSchema> schema;
    ArrowOwner<ArrowArray> array;
    if (!decoder_->read(*schema.raw(), *array.raw())) return;
    const ArrowType type = ArrowType::from(*schema);
    try {
      if (tokens_) read_tokens(type, *array, batch.tokens);
      const auto is_field = [this](std::string_view name) {
        return !tokens_ || name != kTokensColumn;
      };
      for (std::int64_t row = 0; row < array->length; ++row) {
        spell_row(type, *array, row, is_field, batch.records.values);
        batch.records.end_row();
        batch.rows.emplace_back();
      }
    } catch (const Error& error) {
      throw damaged(path_, error.what());
    }
    columns_ = with_categories(type, *array);
    if (tokens_) columns_.children.erase(columns_.children.begin());
  }

  [[nodiscard]] const ArrowType* columns() const override { return &columns_; }

 private:
  static void read_tokens(const ArrowType& type, const ArrowArray& array,
                          Column<std::uint32_t>& tokens) {
    if (type.children.empty() || type.children[0].name != kTokensColumn ||
        type.children[0].format != "+l" || type.children[0].children[0].format != "i" ||
        type.children[0].children[0].kind != ArrowType::Kind::kSigned) {
      throw Error("its first column is not input_ids, a list of int32");
    }
    const ArrowArray& lists = *array.children[0];
    const ArrowArray& ids = *lists.children[0];
    for (std::int64_t row = 0; row < array.length; ++row) {
      const auto [begin, end] = list_extent(type.children[0], lists, array.offset + row);
      if (begin == end || lists.null_count != 0 || ids.null_count != 0) {
        throw Error("some of its tokens are missing");
      }
      const auto* const values = static_cast<const std::uint32_t*>(ids.buffers[1]) + ids.offset;
      tokens.values.append({values + begin, values + end});
      tokens.end_row();
    }
  }

  fs::path path_;
  bool tokens_;
  std::unique_ptr<TableDecoder> decoder_;
  ArrowType columns_;
};

}  // namespace

std::unique_ptr<Sink> table_sink(std::string_view format, const Staging& staging,
                                 const fs::path& path, std::shared_ptr<Columns> columns) {
  return std::make_unique<TableSink>(format, staging, path, std::move(columns));
}

std::unique_ptr<ShardReader> table_reader(std::string_view format, const fs::path& path,
                                          bool tokens) {
  return std::make_unique<TableReader>(format, path, tokens);
}

}  // namespace tokenmill
