#include "formats/shards/record_shape.h"

#include <algorithm>
#include <memory>

#include "formats/json_string.h"
#include "formats/scan.h"
#include "formats/shards/arrow_json.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

// A thread's, not a sink's, since thousands of those can be open. Each step has its own buffer.
class RowSpeller {
 public:
  std::string_view fields_of(const Batch& batch, std::size_t row, const RecordShape& shape) {
    std::string_view record = whole_record(batch, row, shape.all_fields, shape.fields);
    if (shape.writes_text()) {
      record = with_text(record, shape.text_field, as_text(batch.text.slice(row, row + 1)));
    }
    return on_one_line(shape.all_fields ? record : narrowed(record, shape.fields));
  }

  std::string_view whole_record(const Batch& batch, std::size_t row, bool all_fields,
                                const std::vector<std::string>& fields) {
    return batch.table ? from_table(*batch.table, batch.rows[row].line, all_fields, fields)
                       : trimmed(as_text(batch.records.slice(row, row + 1)));
  }

 private:
  std::string_view from_table(const ArrowRows& table, std::uint64_t line, bool all_fields,
                              const std::vector<std::string>& fields) {
    if (schema_.lock() != table.schema) {
      columns_ = ArrowType::from(**table.schema);
      schema_ = table.schema;
    }
    const auto is_wanted = [&](std::string_view name) {
      return all_fields || std::ranges::any_of(fields, [name](const std::string& path) {
               return starts_path(name, path);
             });
    };
    spelled_.clear();
    spell_row(columns_, **table.array, table.first + static_cast<std::int64_t>(line), is_wanted,
              spelled_);
    return as_text(spelled_);
  }

  // A text that no stage has changed keeps its spelling.
  std::string_view with_text(std::string_view record, std::string_view path,
                             std::string_view text) {
    const std::string_view old = find_field(record, path);
    rewritten_.clear();
    if (old.starts_with('"') && append_decoded(old, rewritten_) && as_text(rewritten_) == text) {
      return record;
    }
    rewritten_.clear();
    const char* const end = record.data() + record.size();
    rewritten_.append({record.data(), old.empty() ? end - 1 : old.data()});
    if (old.empty()) {
      rewritten_.resize(trimmed_right(as_text(rewritten_)).size());
      begin_member(path, rewritten_);
    }
    append_json_string(text, rewritten_);
    rewritten_.append({old.empty() ? end - 1 : old.data() + old.size(), end});
    return as_text(rewritten_);
  }

  std::string_view narrowed(std::string_view record, const std::vector<std::string>& paths) {
    narrowed_.clear();
    narrowed_.push_back('{');
    for (const std::string& path : paths) {
      const std::string_view value = find_field(record, path);
      if (value.empty()) continue;
      begin_member(path, narrowed_);
      narrowed_.append(value);
    }
    narrowed_.push_back('}');
    return as_text(narrowed_);
  }

  // No string has a line break in it, so each one is space, as is the indent that follows.
  std::string_view on_one_line(std::string_view record) {
    std::size_t end = find_any(record, "\r\n", 0);
    if (end == kNotFound) return record;
    joined_.clear();
    for (; end != kNotFound; end = find_any(record, "\r\n", 0)) {
      joined_.append(record.substr(0, end));
      record = trimmed(record.substr(end));
    }
    joined_.append(record);
    return as_text(joined_);
  }

  std::weak_ptr<const ArrowOwner<ArrowSchema>> schema_;
  ArrowType columns_;  // Those of `schema_`.
  Buffer<char> spelled_;
  Buffer<char> rewritten_;
  Buffer<char> narrowed_;
  Buffer<char> joined_;
};

RowSpeller& speller() {
  thread_local RowSpeller of_this_thread;
  return of_this_thread;
}

}  // namespace

bool RecordShape::writes_text() const {
  const auto holds_it = [this](const std::string& path) { return starts_path(path, text_field); };
  return !text_field.empty() && (all_fields || std::ranges::any_of(fields, holds_it));
}

std::string_view fields_of(const Batch& batch, std::size_t row, const RecordShape& shape) {
  return shape.has_fields() ? speller().fields_of(batch, row, shape) : "{}";
}

std::string_view record_with(const std::vector<std::string>& fields, const Batch& batch,
                             std::size_t row) {
  return speller().whole_record(batch, row, fields.empty(), fields);
}

}  // namespace tokenmill
