#include "formats/shards/table_shard.h"

#include <array>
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

// In the spool, a row is this, its tokens, any marks, its fields as JSON, and space up to a
// multiple of four.
struct RowHead {
  std::uint64_t tokens;
  std::uint64_t other_bytes;

  [[nodiscard]] std::size_t padding() const { return -other_bytes % 4; }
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
      const auto tokens =
          shape.tokens.empty() ? std::span<std::uint32_t>() : batch.tokens.slice(row, row + 1);
      const Marks marks = shape.tokens.has_marks() ? marks_of(batch, row, row + 1) : Marks();
      const RowHead head{.tokens = tokens.size(), .other_bytes = marks.size() + fields.size()};
      spool_.append(bytes_of(&head));
      spool_.append(bytes_of(tokens.data(), tokens.size()));
      spool_.append(bytes_of(marks.data(), marks.size()));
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
    const TokenColumns& token_columns = columns_->shape().tokens;
    ArrowBuilder builder(columns);
    while (!rows.empty() && !builder.is_crowded()) {
      const auto head = number_at<RowHead>(rows, 0);
      const std::span tokens(reinterpret_cast<const std::uint32_t*>(rows.data() + sizeof head),
                             head.tokens);
      rows.remove_prefix(sizeof head + tokens.size_bytes());
      const Marks marks = as_marks(rows.substr(0, token_columns.has_marks() ? head.tokens : 0));
      builder.append_row(token_columns.split(tokens, marks),
                         rows.substr(marks.size(), head.other_bytes - marks.size()));
      rows.remove_prefix(head.other_bytes + head.padding());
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

constexpr std::array<std::string_view, TokenColumns::kMost> kOrdinals{"first", "second", "third"};
constexpr const char* kMissing = "some of its tokens are missing";

bool is_list_of_int32(const ArrowType& type) {
  return type.format == "+l" && type.children[0].format == "i" &&
         type.children[0].kind == ArrowType::Kind::kSigned;
}

std::span<const std::int32_t> list_at(const ArrowType& type, const ArrowArray& lists,
                                      std::int64_t row) {
  const ArrowArray& items = *lists.children[0];
  if (lists.null_count != 0 || items.null_count != 0) throw Error(kMissing);
  const auto [begin, end] = list_extent(type, lists, row);
  if (begin == end) return {};
  const auto* const values = static_cast<const std::int32_t*>(items.buffers[1]) + items.offset;
  return {values + begin, values + end};
}

class TableReader final : public ShardReader {
 public:
  TableReader(std::string_view format, const fs::path& path, TokenColumns tokens)
      : path_(path), tokens_(tokens), decoder_(table_library().decoder(format, path)) {}

  void read(Batch& batch) override {
    ArrowOwner<ArrowSchema> schema;
    ArrowOwner<ArrowArray> array;
    if (!decoder_->read(*schema.raw(), *array.raw())) return;
    const ArrowType type = ArrowType::from(*schema);
    try {
      read_tokens(type, *array, batch);
      const auto is_field = [this](std::string_view name) { return !tokens_.has(name); };
      for (std::int64_t row = 0; row < array->length; ++row) {
        spell_row(type, *array, row, is_field, batch.records.values);
        batch.records.end_row();
        batch.rows.emplace_back();
      }
    } catch (const Error& error) {
      throw damaged(path_, error.what());
    }
    columns_ = with_categories(type, *array);
    columns_.children.erase(columns_.children.begin(),
                            columns_.children.begin() + std::ssize(tokens_.names()));
  }

  [[nodiscard]] const ArrowType* columns() const override { return &columns_; }

 private:
  void read_tokens(const ArrowType& type, const ArrowArray& array, Batch& batch) const {
    const auto names = tokens_.names();
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (i == type.children.size() || type.children[i].name != names[i] ||
          !is_list_of_int32(type.children[i])) {
        throw Error("its " + std::string(kOrdinals[i]) + " column is not " + std::string(names[i]) +
                    ", a list of int32");
      }
    }
    for (std::int64_t row = 0; row < array.length; ++row) {
      TokenColumns::Lists lists;
      for (std::size_t i = 0; i < names.size(); ++i) {
        lists[i] = list_at(type.children[i], *array.children[i], array.offset + row);
      }
      if (tokens_.join(lists, batch)) continue;
      throw Error(tokens_.training() == Training::kSft ? "some of its labels are not its input_ids"
                                                       : kMissing);
    }
  }

  fs::path path_;
  TokenColumns tokens_;
  std::unique_ptr<TableDecoder> decoder_;
  ArrowType columns_;
};

}  // namespace

std::unique_ptr<Sink> table_sink(std::string_view format, const Staging& staging,
                                 const fs::path& path, std::shared_ptr<Columns> columns) {
  return std::make_unique<TableSink>(format, staging, path, std::move(columns));
}

std::unique_ptr<ShardReader> table_reader(std::string_view format, const fs::path& path,
                                          TokenColumns tokens) {
  return std::make_unique<TableReader>(format, path, tokens);
}

}  // namespace tokenmill
