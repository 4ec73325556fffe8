#include <algorithm>

#include "base/names.h"
#include "base/quoting.h"
#include "formats/shards/json_text.h"
#include "formats/shards/record_shape.h"
#include "stages/filters/condition.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/list_files.h"
#include "stages/filters/steps.h"
#include "stages/filters/url_list.h"

namespace tokenmill {
namespace filters {
namespace {

void request(const std::string& field, RecordShape& shape, Curation& curation) {
  for (std::vector<std::string>* fields : {&shape.fields, &curation.reading->other_fields}) {
    if (std::ranges::count(*fields, field) == 0) fields->push_back(field);
  }
}

struct WhereRules {
  std::vector<Condition> conditions;
  RecordShape shape;
};

class Where {
 public:
  explicit Where(const WhereRules& rules) : rules_(&rules) {}

  void run(Batch& batch) {
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped != nullptr) continue;
      try {
        batch.rows[i].dropped = judge(fields_of(batch, i, rules_->shape));
      } catch (const RegexGaveUp& failure) {
        batch.reject_row(i, failure.what());
      }
    }
  }

 private:
  const char* judge(std::string_view record) {
    for (const Condition& condition : rules_->conditions) {
      const std::string_view value = find_field(record, condition.field());
      if (const char* const reason = condition.judge(value, search_, scratch_)) return reason;
    }
    return nullptr;
  }

  const WhereRules* rules_;
  UserRegexSearch search_;
  Buffer<char> scratch_;
};

void add_where(Curation& curation) {
  WhereRules rules;
  for (const std::string& text : curation.options->where) {
    const Condition& condition = rules.conditions.emplace_back(text);
    request(condition.field(), rules.shape, curation);
    if (condition.has_regex()) curation.libraries.push_back(UserRegex::library());
  }
  if (!rules.conditions.empty()) add_filter<Where>(curation, "where", std::move(rules));
}

struct UrlRules {
  UrlList list;
  RecordShape shape;              // Has the one field.
  const char* missing = nullptr;  // The reason to drop a record with no URL, if it is.
};

class BlockUrls {
 public:
  explicit BlockUrls(const UrlRules& rules) : rules_(&rules) {}

  void run(Batch& batch) {
    const RecordShape& shape = rules_->shape;
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      Row& row = batch.rows[i];
      if (row.dropped != nullptr) continue;
      const std::string_view value = find_field(fields_of(batch, i, shape), shape.fields.front());
      url_.clear();
      if (value.starts_with('"')) append_decoded(value, url_);
      row.dropped = url_.empty() ? rules_->missing : rules_->list.judge(as_text(url_), scratch_);
    }
  }

 private:
  const UrlRules* rules_;
  Buffer<char> url_;
  std::string scratch_;
};

void add_block_urls(Curation& curation) {
  PrepareOptions& options = *curation.options;
  const bool runs = !options.block_urls.empty();
  const bool keeps_missing = curation.settings.of("block_urls", runs).flag("keep_missing", false);
  if (!runs) {
    if (!options.url_field.empty()) curation.warn("--url-field has no effect without --block-urls");
    return;
  }
  UrlRules rules;
  const std::string field = options.url_field.empty() ? "url" : options.url_field;
  request(field, rules.shape, curation);
  if (!keeps_missing) rules.missing = interned("missing_field:" + printable(field));
  read_lists(curation, options.block_urls,
             [&](std::string_view line) { return rules.list.add(line); });
  rules.list.finish();
  add_filter<BlockUrls>(curation, "block_urls", std::move(rules));
}

}  // namespace
}  // namespace filters

void add_field_filters(Curation& curation) {
  filters::add_where(curation);
  filters::add_block_urls(curation);
}

}  // namespace tokenmill
