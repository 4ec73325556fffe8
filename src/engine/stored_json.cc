#include "engine/stored_json.h"

#include <map>

namespace tokenmill {
namespace {

struct Total {
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;

  void add(const auto& more) {
    documents += more.documents;
    tokens += more.tokens;
  }
  void write(JsonWriter& json) const {
    json.number("documents", documents);
    json.number("tokens", tokens);
  }
};

using SplitTotals = std::map<std::string_view, Total>;

void write_splits(const SplitTotals& splits, JsonWriter& json) {
  json.begin_object("splits");
  for (const auto& [split, total] : splits) {
    json.begin_object(split);
    total.write(json);
    json.end();
  }
  json.end();
}

}  // namespace

void add_counts(const Counts& more, Counts& sum) {
  sum.records_read += more.records_read;
  sum.documents += more.documents;
  sum.tokens += more.tokens;
  for (const auto& [reason, count] : more.dropped) sum.dropped[reason] += count;
  sum.rejected += more.rejected;
  sum.repaired += more.repaired;
  for (const auto& [loss, count] : more.shortened) sum.shortened[loss] += count;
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
  if (counts.shortened.empty()) return;
  json.begin_object("shortened");
  for (const auto& [loss, count] : counts.shortened) json.number(loss, count);
  json.end();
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
  if (simdjson::dom::object shortened; object["shortened"].get(shortened) == simdjson::SUCCESS) {
    for (const auto [loss, count] : shortened) counts.shortened.emplace(loss, count.get_uint64());
  }
  return counts;
}

void write_files(const std::vector<FileSummary>& files, const char* key, JsonWriter& json) {
  json.begin_array(key);
  for (const FileSummary& file : files) {
    json.begin_object();
    json.text("name", file.name);
    json.number("bytes", file.bytes);
    json.text("xxh3", file.checksum);
    json.end();
  }
  json.end();
}

std::vector<FileSummary> read_files(Json object, const char* key) {
  std::vector<FileSummary> files;
  for (const Json file : array_in(object, key)) {
    files.push_back({.name = text_in(file, "name"),
                     .bytes = number_in(file, "bytes"),
                     .checksum = text_in(file, "xxh3")});
  }
  return files;
}

void write_shards(const std::vector<ManifestShard>& shards, JsonWriter& json) {
  json.begin_array("shards");
  for (const ManifestShard& shard : shards) {
    json.begin_object();
    json.text("name", shard.name);
    json.text("split", shard.split);
    if (!shard.domain.empty()) json.text("domain", shard.domain);
    json.number("documents", shard.documents);
    json.number("tokens", shard.tokens);
    json.number("line_offset", shard.line_offset);
    write_files(shard.files, "files", json);
    json.end();
  }
  json.end();
}

std::vector<ManifestShard> read_shards(Json object) {
  std::vector<ManifestShard> shards;
  for (const Json shard : array_in(object, "shards")) {
    const bool has_domain = shard["domain"].error() == simdjson::SUCCESS;
    shards.push_back({.name = text_in(shard, "name"),
                      .split = text_in(shard, "split"),
                      .domain = has_domain ? text_in(shard, "domain") : "",
                      .documents = number_in(shard, "documents"),
                      .tokens = number_in(shard, "tokens"),
                      .line_offset = number_in(shard, "line_offset"),
                      .files = read_files(shard, "files")});
  }
  return shards;
}

void write_totals(const std::vector<ManifestShard>& shards, bool by_domain, JsonWriter& json) {
  SplitTotals splits;
  std::map<std::string_view, SplitTotals> domains;
  for (const ManifestShard& shard : shards) {
    splits[shard.split].add(shard);
    if (by_domain) domains[shard.domain][shard.split].add(shard);
  }
  write_splits(splits, json);
  json.begin_object("domains");
  for (const auto& [domain, parts] : domains) {
    json.begin_object(domain);
    json.text("folder", domain_folder(domain));
    Total total;
    for (const auto& [split, part] : parts) total.add(part);
    total.write(json);
    write_splits(parts, json);
    json.end();
  }
  json.end();
}

}  // namespace tokenmill
