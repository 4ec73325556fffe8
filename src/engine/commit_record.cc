#include "engine/commit_record.h"

#include "engine/stored_json.h"

namespace tokenmill {
namespace {

std::string draft_key(SideLog log, const char* ending) {
  return std::string(kSideLogNames[log]) + ending;
}

std::string with_checksum(const std::string& text) { return Checksum::of(text) + '\n' + text; }

std::string checked(const std::string& stored, const std::filesystem::path& path) {
  std::string text = stored.substr(stored.find('\n') + 1);
  if (!stored.starts_with(Checksum::of(text))) throw damaged(path, "it is damaged");
  return text;
}

void write_tally(const Tally& tally, JsonWriter& json) {
  json.begin_object();
  json.number("input", tally.input);
  json.number("lines", tally.lines);
  write_counts(tally.counts, json);
  json.number("with_id", tally.with_id);
  json.number("paragraphs_cut", tally.paragraphs_cut);
  json.number("leading_rejects", tally.leading_rejects);
  json.number("reject_line", tally.reject_line);
  json.text("reject_reason", tally.reject_reason);
  json.begin_array("fields");
  for (const std::string& field : tally.fields) json.text({}, field);
  json.end();
  json.text("fault", tally.fault);
  json.boolean("skipped", tally.skipped);
  json.boolean("cut", tally.cut);
  json.end();
}

Tally read_tally(Json stored) {
  Tally tally;
  tally.input = number_in(stored, "input");
  tally.lines = number_in(stored, "lines");
  tally.counts = read_counts(stored);
  tally.with_id = number_in(stored, "with_id");
  tally.paragraphs_cut = number_in(stored, "paragraphs_cut");
  tally.leading_rejects = number_in(stored, "leading_rejects");
  tally.reject_line = number_in(stored, "reject_line");
  tally.reject_reason = text_in(stored, "reject_reason");
  for (const Json field : array_in(stored, "fields")) {
    tally.fields.emplace_back(field.get_string().value());
  }
  tally.fault = text_in(stored, "fault");
  tally.skipped = stored["skipped"].get_bool();
  tally.cut = stored["cut"].get_bool();
  return tally;
}

}  // namespace

void Tally::extend(const Tally& next) {
  if (counts.rejected == 0 && next.counts.rejected > 0) {
    reject_line = lines + next.reject_line;
    reject_reason = next.reject_reason;
  }
  if (leading_rejects == counts.records_read) leading_rejects += next.leading_rejects;
  if (fields.empty()) fields = next.fields;
  if (fault.empty()) fault = next.fault;
  input = next.input;
  cut = next.cut;
  lines += next.lines;
  with_id += next.with_id;
  paragraphs_cut += next.paragraphs_cut;
  add_counts(next.counts, counts);
}

std::map<std::uint64_t, Tally> latest_tallies(const std::vector<CommitRecord>& records) {
  std::map<std::uint64_t, Tally> latest;
  for (const CommitRecord& record : records) {
    for (const Tally& tally : record.tallies) latest[tally.input] = tally;
  }
  return latest;
}

std::string to_stored(const CommitRecord& record) {
  JsonWriter json;
  json.text("basis", record.basis);
  write_shards(record.shards, json);
  json.begin_array("tallies");
  for (const Tally& tally : record.tallies) write_tally(tally, json);
  json.end();
  for (const SideLog log : kSideLogs) {
    json.number(draft_key(log, "_bytes"), record.drafts[log].bytes);
    json.text(draft_key(log, "_xxh3"), record.drafts[log].checksum);
  }
  json.boolean("ends_task", record.ends_task);
  return with_checksum(json.finish());
}

CommitRecord read_commit_record(Storage& storage, const std::filesystem::path& path) {
  return parse_stored_json(checked(storage.read_all(path), path), path, [](Json root) {
    CommitRecord record;
    record.basis = text_in(root, "basis");
    record.shards = read_shards(root);
    for (const Json stored : array_in(root, "tallies")) {
      record.tallies.push_back(read_tally(stored));
    }
    for (const SideLog log : kSideLogs) {
      record.drafts[log].bytes = number_in(root, draft_key(log, "_bytes").c_str());
      record.drafts[log].checksum = text_in(root, draft_key(log, "_xxh3").c_str());
    }
    record.ends_task = root["ends_task"].get_bool();
    return record;
  });
}

std::string to_stored(const SkippedInputs& skipped) {
  JsonWriter json;
  json.begin_array("tallies");
  for (const auto& [input, tally] : skipped) write_tally(tally, json);
  json.end();
  return with_checksum(json.finish());
}

SkippedInputs read_skipped_inputs(Storage& storage, const std::filesystem::path& path) {
  return storage.find(path) ? parse_skipped_inputs(storage.read_all(path), path) : SkippedInputs();
}

SkippedInputs parse_skipped_inputs(const std::string& stored_text,
                                   const std::filesystem::path& path) {
  return parse_stored_json(checked(stored_text, path), path, [](Json root) {
    SkippedInputs skipped;
    for (const Json stored : array_in(root, "tallies")) {
      skipped[number_in(stored, "input")] = read_tally(stored);
    }
    return skipped;
  });
}

}  // namespace tokenmill
