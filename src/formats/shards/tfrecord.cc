#include "formats/shards/tfrecord.h"

#include <isa-l/crc.h>

#include <bit>
#include <utility>

#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/tf_example.h"

// A record is a u64 length and then an Example, each followed by its masked CRC-32C.

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// No protocol buffer may be longer.
constexpr std::uint64_t kMostBytes = (std::uint64_t{1} << 31) - 1;

std::uint32_t masked_crc(std::string_view bytes) {
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U), 15) + 0xA282EAD8;
}

class TfrecordSink final : public Sink {
 public:
  TfrecordSink(const Staging& staging, const fs::path& path, std::shared_ptr<Columns> columns)
      : columns_(std::move(columns)), file_(staging, path) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    thread_local Buffer<char> example;
    const RecordShape& shape = columns_->shape();
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      const ArrowType& columns = columns_->settle(batch, row);
      example.clear();
      encode_example(shape.tokens.split(batch, row), fields_of(batch, row, shape), columns,
                     example);
      const std::uint64_t size = example.size();
      if (size > kMostBytes) throw Error("a TFRecord can't be over 2 GB; use another --format");
      write_checked(bytes_of(&size));
      write_checked(as_text(example));
    }
  }

  void commit(std::vector<FileSummary>& files) override { files.push_back(file_.commit()); }

 private:
  void write_checked(std::string_view bytes) {
    const std::uint32_t crc = masked_crc(bytes);
    file_.append(bytes);
    file_.append(bytes_of(&crc));
  }

  std::shared_ptr<Columns> columns_;
  StagedFile file_;
};

class TfrecordReader final : public ShardReader {
 public:
  TfrecordReader(const fs::path& path, TokenColumns tokens) : file_(path), tokens_(tokens) {}

  void read(Batch& batch) override {
    for (std::size_t bytes = 0; bytes < kBatchBytes && file_.left() > 0;) {
      ++record_;
      const auto size = number_at<std::uint64_t>(take_checked(sizeof(std::uint64_t)), 0);
      if (!decode_example(take_checked(size), tokens_, batch)) throw damaged_record();
      bytes += size;
    }
  }

 private:
  std::string_view take_checked(std::uint64_t size) {
    if (size > kMostBytes || size + 4 > file_.left()) throw damaged_record();
    const std::string_view stored = file_.take(size + 4);
    const std::string_view bytes = stored.substr(0, size);
    if (number_at<std::uint32_t>(stored, size) != masked_crc(bytes)) throw damaged_record();
    return bytes;
  }

  [[nodiscard]] Error damaged_record() const {
    return damaged(file_.path(), "record " + std::to_string(record_) + " is damaged");
  }

  ForwardFile file_;
  TokenColumns tokens_;
  std::uint64_t record_ = 0;
};

}  // namespace

std::unique_ptr<Sink> tfrecord_sink(const Staging& staging, const fs::path& path,
                                    std::shared_ptr<Columns> columns) {
  return std::make_unique<TfrecordSink>(staging, path, std::move(columns));
}

std::unique_ptr<ShardReader> tfrecord_reader(const fs::path& path, TokenColumns tokens) {
  return std::make_unique<TfrecordReader>(path, tokens);
}

}  // namespace tokenmill
