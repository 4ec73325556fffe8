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

constexpr std::string_view kBeforeName = "\"";
constexpr std::string_view kAfterName = "\":[";

// Each take_ function removes what it reads, and returns whether that was sound.

bool take_text(std::string_view& line, std::string_view text) {
  if (!line.starts_with(text)) return false;
  line.remove_prefix(text.size());
  return true;
}

bool take_list(std::string_view& line, std::string_view name, Buffer<std::int32_t>& values) {
  values.clear();
  if (!take_text(line, kBeforeName) || !take_text(line, name) || !take_text(line, kAfterName)) {
    return false;
  }
  if (take_text(line, "]")) return true;
  const char* const end = line.data() + line.size();
  for (const char* at = line.data();;) {
    std::int32_t value = 0;
    const auto [next, error] = std::from_chars(at, end, value);
    if (error != std::errc() || next == end) return false;
    if (at[*at == '-' ? 1 : 0] == '0' && next != at + 1) return false;
    values.push_back(value);
    at = next + 1;
    if (*next == ',') continue;
    line = {at, end};
    return *next == ']';
  }
}

class JsonlSink final : public Sink {
 public:
  JsonlSink(const Staging& staging, const fs::path& path, std::shared_ptr<Columns> columns)
      : columns_(std::move(columns)), file_(staging, path) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end) override {
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      std::string_view fields = fields_of(batch, row, columns_->shape());
      if (const TokenLists lists = columns_->shape().tokens.split(batch, row); !lists.empty()) {
        for (const TokenList& list : lists) write_list(&list == lists.data() ? '{' : ',', list);
        fields = trimmed(fields.substr(1));
        if (fields != "}") file_.append(",");
      }
      file_.append(fields);
      file_.append("\n");
    }
  }

  void commit(std::vector<FileSummary>& files) override { files.push_back(file_.commit()); }

 private:
  void write_list(char opening, const TokenList& list) {
    constexpr std::ptrdiff_t kLongest = 12;
    std::array<char, 4096> piece;
    char* at = piece.data();
    *at++ = opening;
    for (const std::string_view text : {kBeforeName, list.name, kAfterName}) {
      at = std::ranges::copy(text, at).out;
    }
    for (const std::int32_t value : list.values) {
      if (piece.end() - at < kLongest) {
        file_.append({piece.data(), at});
        at = piece.data();
      }
      at = std::to_chars(at, at + kLongest, value).ptr;
      *at++ = ',';
    }
    if (!list.values.empty()) --at;
    *at++ = ']';
    file_.append({piece.data(), at});
  }

  std::shared_ptr<Columns> columns_;
  StagedFile file_;
};

class JsonlReader final : public ShardReader {
 public:
  JsonlReader(const fs::path& path, TokenColumns tokens) : file_(path), tokens_(tokens) {}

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

  bool parse(std::string_view line, Batch& batch) {
    Buffer<char>& records = batch.records.values;
    if (!tokens_.empty()) {
      if (!take_tokens(line, batch)) return false;
      if (line != "}" && !line.starts_with(",\"")) return false;
      if (line != "}") line.remove_prefix(1);
      records.push_back('{');
    }
    records.append(line);
    const std::string_view record = as_text(records).substr(batch.records.offsets.back());
    batch.records.end_row();
    return record.starts_with('{') && is_json(record);
  }

  bool take_tokens(std::string_view& line, Batch& batch) {
    TokenColumns::Lists lists;
    for (std::size_t i = 0; i < tokens_.names().size(); ++i) {
      if (!take_text(line, i == 0 ? "{" : ",") || !take_list(line, tokens_.names()[i], lists_[i])) {
        return false;
      }
      lists[i] = lists_[i];
    }
    return tokens_.join(lists, batch);
  }

  [[nodiscard]] Error damaged_line() const {
    return damaged(file_.path(), "line " + std::to_string(line_) + " is damaged");
  }

  ForwardFile file_;
  TokenColumns tokens_;
  std::array<Buffer<std::int32_t>, TokenColumns::kMost> lists_;
  std::uint64_t line_ = 0;
};

}  // namespace

std::unique_ptr<Sink> jsonl_sink(const Staging& staging, const fs::path& path,
                                 std::shared_ptr<Columns> columns) {
  return std::make_unique<JsonlSink>(staging, path, std::move(columns));
}

std::unique_ptr<ShardReader> jsonl_shard_reader(const fs::path& path, TokenColumns tokens) {
  return std::make_unique<JsonlReader>(path, tokens);
}

}  // namespace tokenmill
