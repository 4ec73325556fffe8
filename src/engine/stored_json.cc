#include "engine/stored_json.h"

namespace tokenmill {

void add_counts(const Counts& more, Counts& sum) {
  sum.records_read += more.records_read;
  sum.documents += more.documents;
  sum.tokens += more.tokens;
  for (const auto& [reason, count] : more.dropped) sum.dropped[reason] += count;
  sum.rejected += more.rejected;
  sum.repaired += more.repaired;
}

void write_counts(const Counts& counts, JsonWriter& json) {
  json.number("records_read", counts.records_read);
  json.number("documents", counts.documents);
  json.number("tokens", counts.tokens);
  json.begin_object("dropped");
  for (const auto& [reason, count] : counts.dropped) json.number(reason, count);
  json.end();
  json.number("rejected", counts.rejected);
  json.number("repaired", counts.repaired);
}

Counts read_counts(Json object) {
  Counts counts;
  counts.records_read = number_in(object, "records_read");
  counts.documents = number_in(object, "documents");
  counts.tokens = number_in(object, "tokens");
  const simdjson::dom::object dropped = object["dropped"].get_object();
  for (const auto [reason, count] : dropped) counts.dropped.emplace(reason, count.get_uint64());
  counts.rejected = number_in(object, "rejected");
  counts.repaired = number_in(object, "repaired");
  return counts;
}

void write_files(const std::vector<FileSummary>& files, JsonWriter& json) {
  json.begin_array("files");
  for (const FileSummary& file : files) {
    json.begin_object();
    json.text("name", file.name);
    json.number("bytes", file.bytes);
    json.text("xxh3", file.checksum);
    json.end();
  }
  json.end();
}

std::vector<FileSummary> read_files(Json object) {
  std::vector<FileSummary> files;
  for (const Json file : array_in(object, "files")) {
    files.push_back({.name = text_in(file, "name"),
                     .bytes = number_in(file, "bytes"),
                     .checksum = text_in(file, "xxh3")});
  }
  return files;
}

}  // namespace tokenmill
