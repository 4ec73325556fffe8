#include "stages/decontaminate/evaluation_file.h"

#include <algorithm>
#include <utility>

#include "formats/scan.h"
#include "formats/shards/arrow_json.h"
#include "formats/shards/json_text.h"
#include "formats/source.h"

namespace tokenmill {
namespace {

using Use = std::function<void(const EvaluationItem&)>;

// So many objects side by side are items, and not one item's choices: in a list, as in
// {"examples": [...]}, or under their ids, as in {"17": {...}, "18": {...}}.
constexpr std::size_t kFewestListedItems = 32;

bool lists_items(std::string_view container) {
  std::size_t objects = 0;
  for (JsonItems elements(container); objects < kFewestListedItems && elements.next();) {
    if (elements.value().starts_with('{')) ++objects;
  }
  return objects == kFewestListedItems;
}

// Finds the items in a JSON value.
class ItemFinder {
 public:
  ItemFinder(EvaluationReader& reader, const Use& use) : reader_(&reader), use_(&use) {}

  void find(std::string_view value, const std::string& path = "") {
    Found found;
    collect(value, path, found);
    if (found.has_listed_items && found.strings.empty()) return;
    std::ranges::stable_sort(found.strings, {}, &String::field);
    EvaluationItem item;
    for (String& string : found.strings) item.strings.push_back(std::move(string.text));
    (*use_)(item);
  }

 private:
  struct String {
    std::size_t field;
    std::string text;
  };
  struct Found {
    std::vector<String> strings;
    bool has_listed_items = false;
  };

  void collect(std::string_view value, const std::string& path, Found& found) {
    if (value.starts_with('"')) {
      collect_string(value, path, found);
    } else if (value.starts_with('{')) {
      const bool listed = lists_items(value);
      found.has_listed_items = found.has_listed_items || listed;
      for (JsonItems members(value); members.next();) {
        if (listed && members.value().starts_with('{')) {
          find(members.value(), path);
          continue;
        }
        std::string inner = path.empty() ? "" : path + '.';
        collect(members.value(), inner.append(members.name()), found);
      }
    } else if (value.starts_with('[')) {
      const bool listed = lists_items(value);
      found.has_listed_items = found.has_listed_items || listed;
      for (JsonItems elements(value); elements.next();) {
        listed ? find(elements.value(), path) : collect(elements.value(), path, found);
      }
    }
  }

  void collect_string(std::string_view value, const std::string& path, Found& found) {
    reader_->seen_paths.insert(path);
    const std::vector<std::string>& fields = reader_->fields;
    const auto field = std::ranges::find_if(
        fields, [&path](const std::string& name) { return starts_path(name, path); });
    if (field == fields.end() && !fields.empty()) return;
    decoded_.clear();
    append_decoded(value, decoded_);
    found.strings.push_back({.field = static_cast<std::size_t>(field - fields.begin()),
                             .text = std::string(as_text(decoded_))});
  }

  EvaluationReader* reader_;
  const Use* use_;
  Buffer<char> decoded_;
};

// Such as an image, which JSON would spell as one long run of nonsense.
bool is_opaque(const ArrowType& type) {
  using Kind = ArrowType::Kind;
  return type.kind == Kind::kBinary || type.kind == Kind::kFixedBinary ||
         type.kind == Kind::kUnsupported || std::ranges::any_of(type.children, is_opaque);
}

class FileReading {
 public:
  FileReading(EvaluationReader& reader, const InputFile& input, const Use& use)
      : reader_(&reader),
        input_(&input),
        use_(&use),
        finder_(reader, use),
        header_is_due_(input.format == "csv" && reader.fields.empty()) {}

  void add(const Batch& batch) {
    if (!batch.rejects.empty()) fail(batch.rejects.front().line, batch.rejects.front().reason);
    if (batch.table && columns_.children.empty()) take_columns(**batch.table->schema);
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped != nullptr) continue;  // A page with no text.
      if (batch.rows[row].repaired && !std::exchange(has_warned_of_repair_, true)) {
        warn("it has invalid UTF-8, and the words with it can't be matched; convert it to UTF-8");
      }
      if (!batch.text_of(row).empty()) {
        (*use_)({.strings = {std::string(batch.text_of(row))}});
        continue;
      }
      const std::string_view record = record_of(batch, row);
      if (std::exchange(header_is_due_, false)) add_header(record);
      finder_.find(record);
    }
    lines_before_ += batch.lines;
  }

 private:
  [[noreturn]] void fail(std::uint64_t line, const std::string& problem) const {
    throw file_error(input_->path, "line " + std::to_string(lines_before_ + line + 1) + ": " +
                                       problem + "; mend or remove that record");
  }

  void warn(const std::string& problem) const {
    reader_->warn(file_error(input_->path, problem).what());
  }

  void take_columns(const ArrowSchema& schema) {
    columns_ = ArrowType::from(schema);
    for (const ArrowType& column : columns_.children) {
      if (!is_opaque(column)) continue;
      opaque_.insert(column.name);
      const auto leads_there = [&](const std::string& field) {
        return starts_path(column.name, field);
      };
      if (reader_->fields.empty() || std::ranges::any_of(reader_->fields, leads_there)) {
        warn("column \"" + column.name + "\" holds binary data, so --decontaminate leaves it out");
      }
    }
  }

  std::string_view record_of(const Batch& batch, std::size_t row) {
    if (!batch.table) return trimmed(as_text(batch.records.slice(row, row + 1)));
    spelled_.clear();
    spell_row(
        columns_, **batch.table->array,
        batch.table->first + static_cast<std::int64_t>(batch.rows[row].line),
        [this](std::string_view name) { return !opaque_.contains(name); }, spelled_);
    return as_text(spelled_);
  }

  // MMLU's files have no header, so their first question is in the keys.
  void add_header(std::string_view record) const {
    EvaluationItem item{.strings = {}, .is_header = true};
    for (JsonItems members(record); members.next();) item.strings.emplace_back(members.name());
    (*use_)(item);
  }

  EvaluationReader* reader_;
  const InputFile* input_;
  const Use* use_;
  ItemFinder finder_;
  bool header_is_due_;
  bool has_warned_of_repair_ = false;
  std::uint64_t lines_before_ = 0;
  ArrowType columns_;
  std::set<std::string, std::less<>> opaque_;
  Buffer<char> spelled_;
};

}  // namespace

void EvaluationReader::read(const Location& file, const Use& use) {
  // The options that describe the inputs say nothing about these files.
  ReadOptions options;
  options.text_field.clear();
  options.all_fields = true;
  options.text_split = "line";
  options.host = host;
  const InputFile input = examine_input(unexamined_input(file), file.open(), options);
  const std::unique_ptr<Source> source = open_source(input, 0, input.bytes, options);
  FileReading reading(*this, input, use);
  Batch batch;
  for (bool more = true; more; batch.clear()) {
    if (host != nullptr) host->check_stop();
    more = source->read(batch);
    source->parser()->parse(batch);
    reading.add(batch);
  }
}

}  // namespace tokenmill
