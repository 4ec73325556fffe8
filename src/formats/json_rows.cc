#include "formats/json_rows.h"

#include <cstring>
#include <string>
#include <utility>

#include "base/utf8.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

constexpr std::size_t kText = 0;
constexpr std::size_t kId = 1;
constexpr std::size_t kDomain = 2;

std::string why_no_text(const JsonField& field) {
  const std::string name = "field \"" + std::string(field.path) + '"';
  switch (field.kind) {
    case JsonKind::kMissing:
      return "no " + name;
    case JsonKind::kNull:
      return name + " is null";
    case JsonKind::kBoolean:
      return name + " is a boolean, not a string";
    case JsonKind::kNumber:
      return name + " is a number, not a string";
    case JsonKind::kArray:
      return name + " is an array, not a string";
    default:
      return name + " is an object, not a string";
  }
}

}  // namespace

JsonRows::JsonRows(Batch& batch, const ReadOptions& options, const simd::Kernels& kernels,
                   char terminator)
    : batch_(&batch),
      scanner_(kernels, batch.scratch.room_for(batch.raw.size() + simd::kPadding), terminator),
      valid_utf8_(utf8::is_valid(as_text(batch.raw))),
      keep_records_(options.wants_other_fields()) {
  std::memset(batch.raw.room_for(simd::kPadding), 0, simd::kPadding);
  scanner_.field(kText).path = options.text_field;
  scanner_.field(kId).path = options.id_field;
  scanner_.field(kDomain).path = options.domain_field;
}

const char* JsonRows::add(const char* record, std::uint64_t line) {
  JsonField& text = scanner_.field(kText);
  JsonField& id = scanner_.field(kId);
  JsonField& domain = scanner_.field(kDomain);
  const std::size_t room = static_cast<std::size_t>(batch_->raw.end() - record) + simd::kPadding;
  text.out = batch_->text.values.room_for(room);
  id.out = batch_->ids.values.room_for(id.path.empty() ? 1 : room);
  if (!domain.path.empty()) domain.out = batch_->domains.values.room_for(room);
  record_ = record;
  sound_ = scanner_.scan(record);
  if (!sound_ || (text.kind != JsonKind::kString && !text.path.empty())) return nullptr;
  bool repaired = end_field(batch_->text, text);
  repaired |= end_field(batch_->ids, id);
  if (!domain.path.empty()) repaired |= end_field(batch_->domains, domain);
  if (keep_records_) {
    repaired |= add_value(batch_->records, trimmed_right({record, scanner_.stop()}), valid_utf8_);
  }
  batch_->rows.push_back({.line = line, .repaired = repaired});
  return scanner_.stop();
}

void JsonRows::reject(std::string_view stored, std::uint64_t line) {
  if (sound_) {
    Reject& reject = add_reject(*batch_, line, stored, why_no_text(scanner_.field(kText)));
    reject.fields = scanner_.list_fields(record_);
  } else {
    add_reject(*batch_, line, stored,
               "invalid JSON at byte " + std::to_string(scanner_.stop() - stored.data() + 1) +
                   ": " + std::string(scanner_.problem()));
  }
}

bool JsonRows::end_field(Column<char>& column, const JsonField& field) const {
  const std::size_t size = field.kind == JsonKind::kNull ? 0 : field.size;
  return end_value(column, size, valid_utf8_) || field.lone_surrogate;
}

}  // namespace tokenmill
