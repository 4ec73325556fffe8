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
#include "formats/shards/record_shape.h"

namespace tokenmill {
namespace {

// If so many give no record, the run is left to fail on them, or to skip them, as plain text.
constexpr std::size_t kMostUnreadable = 16;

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

class Sampler {
 public:
  Sampler(const PrepareOptions& options, ReadOptions reading)
      : task_(options.task), reading_(std::move(reading)) {
    reading_.text_field = reading_.id_field = reading_.domain_field = "";
    reading_.batch_bytes = std::size_t{64} << 10;
  }

  // Empty if it gives no record.
  std::string schema_of(Location file) {
    if (file.peek) file.open = file.peek;
    // A table's text column is read only if another one could make it ambiguous.
    reading_.other_fields = telling_fields();
    reading_.all_fields = false;
    InputFile input;
    records_.clear();
    const std::string fault = fault_of(file.path, [&] {
      input = examine_input(unexamined_input(file), file.open(), reading_);
      if (holds_records(input.format)) start(input);
    });
    if (!fault.empty() || (file.can_seek() && file.stamp.bytes == 0)) return "";
    if (!holds_records(input.format)) return detect_schema({}, task_, file.path);
    if (records_.empty()) return "";

    std::set<std::string> names;
    for (const Fields fields(records_[0]); const Fields::Member& member : fields.members()) {
      names.insert(member.name);
    }
    const bool is_table = input.format == "parquet" || input.format == "arrow";
    if (is_table && names.empty() && task_.empty()) return std::string(kPlainTextSchema);
    std::string& schema = by_fields_[names];
    if (!schema.empty()) return schema;
    reading_.other_fields.emplace_back("text");
    reading_.all_fields = names.empty();  // For the error to list them.
    if (reading_.all_fields) reading_.other_fields.clear();
    fault_of(file.path, [&] {
      if (is_table) start(input);
      read_up_to(kSchemaSampleRows);
    });
    return schema = detect_schema(records_, task_, file.path);
  }

 private:
  void start(const InputFile& input) {
    records_.clear();
    rejects_ = 0;
    source_ = open_source(input, 0, input.bytes, reading_);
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

  std::string task_;
  ReadOptions reading_;
  std::map<std::set<std::string>, std::string> by_fields_;

  // Of the present file.
  std::unique_ptr<Source> source_;
  Batch batch_;
  std::vector<std::string> records_;
  std::size_t rejects_ = 0;
};

std::string kind_of(const std::string& schema) {
  if (schema == kPlainTextSchema) return "plain text, or records of no known schema";
  return schema_named(schema, {}).training() == Training::kDpo ? "preference pairs"
                                                               : "conversations";
}

}  // namespace

std::vector<std::string> schemas_of_files(std::span<const Location> files,
                                          const PrepareOptions& options, const ReadOptions& reading,
                                          const std::function<void()>& tick) {
  if (const auto settled = settled_schema(options)) {
    return std::vector(*settled == kPlainTextSchema ? 0 : files.size(), *settled);
  }
  Sampler sampler(options, reading);
  std::vector<std::string> schemas;
  std::optional<std::size_t> first;
  for (const Location& file : files) {
    const std::string& schema = schemas.emplace_back(sampler.schema_of(file));
    tick();
    if (!first && (schema == kPlainTextSchema ||
                   (schema.empty() && options.task.empty() && schemas.size() > kMostUnreadable))) {
      return {};
    }
    if (schema.empty()) continue;
    if (!first) first = schemas.size() - 1;
    if (kind_of(schema) == kind_of(schemas[*first])) continue;
    throw file_error(file.path, "it holds " + kind_of(schema) + ", but " +
                                    files[*first].path.native() + " holds " +
                                    kind_of(schemas[*first]) +
                                    "; prepare each kind into a folder of its own");
  }
  if (!first && options.task.empty()) return {};
  const std::string by_default = options.task == "dpo" ? "preference" : "messages";
  std::ranges::replace(schemas, std::string(), first ? std::string(schemas[*first]) : by_default);
  return schemas;
}

std::vector<std::string> schema_of_given(const Location& given, const PrepareOptions& options,
                                         Host& host) {
  std::optional<std::string> schema = settled_schema(options);
  if (!schema) {
    schema = detect_schema(host.sample_given(telling_fields(), kSchemaSampleRows), options.task,
                           given.path);
  }
  if (*schema == kPlainTextSchema) return {};
  return {*schema};
}

}  // namespace tokenmill
