#include "engine/chat/schema_sample.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/quoting.h"
#include "chat/detection.h"
#include "chat/fields.h"
#include "chat/schema.h"
#include "engine/bad_files.h"
#include "formats/host.h"
#include "formats/scan.h"
#include "formats/shards/record_shape.h"

namespace tokenmill {
namespace {

using Warn = std::function<void(const std::string&)>;

// If so many files give no record, the inputs are taken for plain text.
constexpr std::size_t kMostWithoutRecords = 16;
// In place of a schema's name, for a format such as text or HTML.
constexpr std::string_view kNoRecords = "documents";

// What the options settle for every input: a schema's name, or nothing.
std::optional<std::string> settled_schema(const PrepareOptions& options) {
  if (flags_name_schema(options)) return std::string(kNamedByFlags);
  if (options.task == "pretrain" || options.text_field != PrepareOptions().text_field) {
    return std::string(kPlainTextSchema);
  }
  return std::nullopt;
}

bool holds_records(std::string_view format) {
  constexpr std::array kFormats{"jsonl", "json", "csv", "tsv", "parquet", "arrow"};
  return std::ranges::find(kFormats, format) != kFormats.end();
}

// Those that the options name, which a typing mistake could leave unread.
std::vector<std::string> flagged_fields(const PrepareOptions& options) {
  return schema_named(kNamedByFlags, options).named_fields();
}

class Sampler {
 public:
  Sampler(const PrepareOptions& options, const ReadOptions& reading)
      : options_(&options), as_text_(&reading), reading_(reading) {
    reading_.text_field = reading_.id_field = reading_.domain_field = "";
    reading_.batch_bytes = std::size_t{64} << 10;
  }

  std::vector<std::string> doubts(const Location& file) {
    const std::vector<std::string> fields = flagged_fields(*options_);
    if (fields.empty() || !open(file, fields)) return {};
    fault_of(file.path, [&] { read_up_to(kSchemaSampleRows); });
    return doubts_about(fields, records_, file.path);
  }

  // Empty if it should have records and gives none.
  std::string schema_of(const Location& file) {
    // A table's text column is read only if another one could make it ambiguous.
    if (!open(file, telling_fields()) || (file.can_seek() && file.stamp.bytes == 0)) return "";
    if (!holds_records(input_.format)) return std::string(kNoRecords);
    if (records_.empty()) return "";

    std::set<std::string> names;
    for (const Fields fields(records_[0]); const Fields::Member& member : fields.members()) {
      names.insert(member.name);
    }
    const bool is_table = input_.format == "parquet" || input_.format == "arrow";
    if (is_table && names.empty() && options_->task.empty()) return std::string(kPlainTextSchema);
    std::string& schema = by_fields_[names];
    if (!schema.empty()) return schema;
    reading_.other_fields.emplace_back("text");
    reading_.all_fields = names.empty();  // For the error to list them.
    if (reading_.all_fields) reading_.other_fields.clear();
    fault_of(file.path, [&] {
      if (is_table) start();
      read_up_to(kSchemaSampleRows);
    });
    return schema = detect_schema(records_, options_->task, file.path);
  }

 private:
  // Returns false if it is a bad file, which the run will fail on or skip.
  bool open(Location file, std::vector<std::string> fields) {
    if (file.peek) file.open = file.peek;
    reading_.other_fields = std::move(fields);
    reading_.all_fields = false;
    records_.clear();
    source_.reset();
    const auto examine = [&](const ReadOptions& reading) {
      return fault_of(
          file.path, [&] { input_ = examine_input(unexamined_input(file), file.open(), reading); });
    };
    if (!examine(reading_).empty()) return false;
    if (!holds_records(input_.format)) return true;
    const std::string fault = fault_of(file.path, [&] { start(); });
    // Read as text, it would be blamed for lacking that column.
    if (!fault.empty() && options_->on_bad_file == OnBadFile::kFail &&
        !examine(*as_text_).empty()) {
      throw bad_file_error(file.path, fault);
    }
    return fault.empty();
  }

  void start() {
    records_.clear();
    rejects_ = 0;
    source_ = open_source(input_, 0, input_.bytes, reading_);
    read_up_to(1);
  }

  // Rejects and blank batches count too, or a file of nothing else would be read to its end.
  void read_up_to(std::size_t count) {
    while (source_ && records_.size() < count && rejects_ < kSchemaSampleRows) {
      batch_.clear();
      const bool more = source_->read(batch_);
      source_->parser()->parse(batch_);
      const std::size_t rows = std::min(batch_.rows.size(), kSchemaSampleRows - records_.size());
      for (std::size_t row = 0; row < rows; ++row) {
        records_.emplace_back(record_with(reading_.other_fields, batch_, row));
      }
      rejects_ += std::max<std::size_t>(batch_.rejects.size(), rows == 0 ? 1 : 0);
      if (!more) source_.reset();
    }
  }

  const PrepareOptions* options_;
  const ReadOptions* as_text_;
  ReadOptions reading_;
  std::map<std::set<std::string>, std::string> by_fields_;

  // Of the present file.
  InputFile input_;
  std::unique_ptr<Source> source_;
  Batch batch_;
  std::vector<std::string> records_;
  std::size_t rejects_ = 0;
};

std::string_view kind_of(const std::string& schema) {
  if (schema == kNoRecords) return "plain text";
  if (schema == kPlainTextSchema) return "plain text, or records of no known schema";
  return schema_named(schema, {}).training() == Training::kDpo ? "preference pairs"
                                                               : "conversations";
}

// None for plain text. A script beside the data doesn't decide.
std::vector<std::string> sample_files(std::span<const Location> files,
                                      const PrepareOptions& options, Sampler& sampler,
                                      const std::function<void()>& tick) {
  std::vector<std::string> schemas;
  std::optional<std::size_t> first;
  for (const Location& file : files) {
    const std::string& schema = schemas.emplace_back(sampler.schema_of(file));
    tick();
    if (first) continue;
    if (schema == kPlainTextSchema) return {};
    if (!schema.empty() && schema != kNoRecords) first = schemas.size() - 1;
    if (!first && options.task.empty() && schemas.size() > kMostWithoutRecords) return {};
  }
  if (!first && options.task.empty()) return {};
  std::string usual = options.task == "dpo" ? "preference" : "messages";
  if (first) usual = schemas[*first];
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (schemas[i].empty()) schemas[i] = usual;
    if (kind_of(schemas[i]) == kind_of(usual)) continue;
    throw file_error(
        files[i].path,
        "it holds " + std::string(kind_of(schemas[i])) + ", but " +
            (first ? files[*first].path.native() + " holds " : "--task asks for ") +
            std::string(kind_of(usual)) +
            "; use a glob to leave it out, or prepare each kind into a folder of its own");
  }
  return schemas;
}

// As a folder from the hub has them.
void warn_of_splits(std::span<const Location> files, const Warn& warn) {
  const auto starting = [files](std::string_view word) {
    return std::ranges::find_if(files, [word](const Location& file) {
      return file.path.filename().native().starts_with(word);
    });
  };
  const auto held_out = std::min(starting("test"), starting("valid"));
  if (starting("train") == files.end() || held_out == files.end()) return;
  warn(printable(held_out->path.native()) +
       " is prepared with the training split, and will be trained on; use a glob to leave it out");
}

}  // namespace

std::vector<std::string> schemas_of_files(std::span<const Location> files,
                                          const PrepareOptions& options, const ReadOptions& reading,
                                          const std::function<void()>& tick, const Warn& warn) {
  const std::optional<std::string> settled = settled_schema(options);
  if (settled == kPlainTextSchema) return {};
  Sampler sampler(options, reading);
  std::vector<std::string> schemas =
      settled ? std::vector(files.size(), *settled) : sample_files(files, options, sampler, tick);
  if (schemas.empty()) return schemas;
  for (const std::string& doubt : sampler.doubts(files[0])) warn(doubt);
  warn_of_splits(files, warn);
  return schemas;
}

std::vector<std::string> schema_of_given(const Location& given, const PrepareOptions& options,
                                         Host& host, const Warn& warn) {
  std::optional<std::string> schema = settled_schema(options);
  if (schema == kPlainTextSchema) return {};
  const std::vector<std::string> flagged = flagged_fields(options);
  std::vector<std::string> fields = telling_fields();
  for (const std::string& field : flagged)
    fields.push_back(lower_case(field.substr(0, field.find('.'))));
  const std::vector<std::string> records = host.sample_given(fields, kSchemaSampleRows);
  if (!schema) schema = detect_schema(records, options.task, given.path);
  if (schema == kPlainTextSchema) return {};
  for (const std::string& doubt : doubts_about(flagged, records, given.path)) warn(doubt);
  return {*schema};
}

}  // namespace tokenmill
