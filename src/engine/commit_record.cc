#include "engine/commit_record.h"

#include "engine/stored_json.h"

namespace tokenmill {

void Tally::extend(const Tally& next) {
  if (counts.rejected == 0 && next.counts.rejected > 0) {
    reject_line = lines + next.reject_line;
    reject_reason = next.reject_reason;
  }
  if (fields.empty()) fields = next.fields;
  lines += next.lines;
  with_id += next.with_id;
  counts.records_read += next.counts.records_read;
  counts.documents += next.counts.documents;
  counts.tokens += next.counts.tokens;
  for (const auto& [reason, count] : next.counts.dropped) counts.dropped[reason] += count;
  counts.rejected += next.counts.rejected;
  counts.repaired += next.counts.repaired;
}

std::string to_json(const CommitRecord& record) {
  JsonWriter json;
  json.number("documents", record.documents);
  json.number("tokens", record.tokens);
  write_files(record.files, json);
  json.begin_array("tallies");
  for (const Tally& tally : record.tallies) {
    json.begin_object();
    json.number("input", tally.input);
    json.number("lines", tally.lines);
    write_counts(tally.counts, json);
    json.number("with_id", tally.with_id);
    json.number("reject_line", tally.reject_line);
    json.text("reject_reason", tally.reject_reason);
    json.begin_array("fields");
    for (const std::string& field : tally.fields) json.text({}, field);
    json.end();
    json.end();
  }
  json.end();
  json.boolean("has_rejects", record.has_rejects);
  json.boolean("ends_task", record.ends_task);
  return json.finish();
}

CommitRecord read_commit_record(const std::filesystem::path& path) {
  return read_json_file(path, [](Json root) {
    CommitRecord record;
    record.documents = number_in(root, "documents");
    record.tokens = number_in(root, "tokens");
    record.files = read_files(root);
    for (const Json stored : array_in(root, "tallies")) {
      Tally& tally = record.tallies.emplace_back();
      tally.input = number_in(stored, "input");
      tally.lines = number_in(stored, "lines");
      tally.counts = read_counts(stored);
      tally.with_id = number_in(stored, "with_id");
      tally.reject_line = number_in(stored, "reject_line");
      tally.reject_reason = text_in(stored, "reject_reason");
      for (const Json field : array_in(stored, "fields")) {
        tally.fields.emplace_back(field.get_string().value());
      }
    }
    record.has_rejects = root["has_rejects"].get_bool();
    record.ends_task = root["ends_task"].get_bool();
    return record;
  });
}

}  // namespace tokenmill
