#include "formats/shards/jsonl_shard.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/quoting.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTokensStart = R"({"input_ids":[)";

class JsonlSink final : public Sink {
 public:
  JsonlSink(const Staging& staging, const fs::path& path, std::shared_ptr<Columns> columns)
      : columns_(std::move(columns)), file_(staging, path) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      std::string_view fields = fields_of(batch, row, columns_->shape());
      if (columns_->shape().tokens) {
        write_tokens(batch.tokens.slice(row, row + 1));
        fields = trimmed(fields.substr(1));
        file_.append(fields == "}" ? "]" : "],");
      }
      file_.append(fields);
      file_.append("\n");
    }
  }

  void commit(std::vector<FileSummary>& files) override { files.push_back(file_.commit()); }

 private:
  void write_tokens(std::span<const std::uint32_t> ids) {
    constexpr std::ptrdiff_t kLongest = 11;
    std::array<char, 4096> piece;
    char* at = std::ranges::copy(kTokensStart, piece.data()).out;
    for (const std::uint32_t id : ids) {
      if (piece.end() - at < kLongest) {
        file_.append({piece.data(), at});
        at = piece.data();
      }
      at = std::to_chars(at, at + kLongest, id).ptr;
      *at++ = ',';
    }
    file_.append({piece.data(), at - 1});
  }

  std::shared_ptr<Columns> columns_;
  StagedFile file_;
};

class JsonlReader final : public ShardReader {
 public:
  JsonlReader(const fs::path& path, bool tokens) : file_(path), tokens_(tokens) {}

  void read(Batch& batch) override {
    for (std::size_t bytes = 0; bytes < kBatchBytes && file_.left() > 0;) {
      const std::string_view line = next_line();
      bytes += line.size();
      if (!parse(line, batch)) throw damaged_line();
      batch.rows.emplace_back();
    }
  }

 private:
  std::string_view next_line() {
    ++line_;
    for (std::uint64_t size = 1024;; size *= 2) {
      const std::size_t end = file_.peek(size).find('\n');
      if (end != kNotFound) return file_.take(end + 1).substr(0, end);
      if (size >= file_.left()) throw damaged_line();
    }
  }

  bool parse(std::string_view line, Batch& batch) const {
    Buffer<char>& records = batch.records.values;
    if (tokens_) {
      if (!take_tokens(line, batch.tokens)) return false;
      if (line != "}" && !line.starts_with(",\"")) return false;
      if (line != "}") line.remove_prefix(1);
      records.push_back('{');
    }
    records.append(line);
    const std::string_view record = as_text(records).substr(batch.records.offsets.back());
    batch.records.end_row();
    return record.starts_with('{') && is_json(record);
  }

  static bool take_tokens(std::string_view& line, Column<std::uint32_t>& tokens) {
    if (!line.starts_with(kTokensStart)) return false;
    const char* const end = line.data() + line.size();
    for (const char* at = line.data() + kTokensStart.size();;) {
      std::uint32_t id = 0;
      const auto [next, error] = std::from_chars(at, end, id);
      if (error != std::errc() || next == end || (*at == '0' && next != at + 1)) return false;
      tokens.values.push_back(id);
      at = next + 1;
      if (*next == ',') continue;
      tokens.end_row();
      line = {at, end};
      return *next == ']';
    }
  }

  [[nodiscard]] Error damaged_line() const {
    return damaged(file_.path(), "line " + std::to_string(line_) + " is damaged");
  }

  ForwardFile file_;
  bool tokens_;
  std::uint64_t line_ = 0;
};

}  // namespace

std::unique_ptr<Sink> jsonl_sink(const Staging& staging, const fs::path& path,
                                 std::shared_ptr<Columns> columns) {
  return std::make_unique<JsonlSink>(staging, path, std::move(columns));
}

std::unique_ptr<ShardReader> jsonl_shard_reader(const fs::path& path, bool tokens) {
  return std::make_unique<JsonlReader>(path, tokens);
}

}  // namespace tokenmill
