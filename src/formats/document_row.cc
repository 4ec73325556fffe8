#include "formats/document_row.h"

#include <algorithm>

#include "formats/json_string.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// Both return whether it took a repair.
bool add_field(Column<char>& column, std::span<const DocumentField> fields, std::string_view name) {
  const auto found = fields.empty()
                         ? fields.end()
                         : std::ranges::find(fields, lower_case(name), &DocumentField::name);
  return found == fields.end() ? add_value(column, "", true)
                               : add_value(column, found->value, false);
}

bool add_record(Column<char>& records, DocumentField text, std::span<const DocumentField> fields) {
  Buffer<char>& out = records.values;
  const std::size_t start = out.size();
  const auto append = [&](const DocumentField& field) {
    out.push_back(out.size() == start ? '{' : ',');
    append_json_string(field.name, out);
    out.push_back(':');
    append_json_string(field.value, out);
  };
  append(text);
  for (const DocumentField& field : fields) {
    if (field.name != text.name) append(field);
  }
  out.push_back('}');
  return end_appended(records, start, false);
}

}  // namespace

Row& add_document(Batch& batch, const ReadOptions& options, std::uint64_t line,
                  std::string_view text, bool text_valid, std::span<const DocumentField> fields) {
  bool repaired = add_value(batch.text, text, text_valid);
  repaired |= add_field(batch.ids, fields, options.id_field);
  if (!options.domain_field.empty()) {
    repaired |= add_field(batch.domains, fields, options.domain_field);
  }
  if (options.wants_other_fields()) {
    repaired |= add_record(batch.records, {.name = options.text_field, .value = text}, fields);
  }
  return batch.rows.emplace_back(Row{.line = line, .repaired = repaired});
}

}  // namespace tokenmill
