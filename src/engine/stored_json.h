#pragma once

#include <simdjson.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "base/quoting.h"
#include "base/read_file.h"
#include "engine/shard.h"
#include "tokenmill/prepare.h"

// The parts that commit records, the manifest and the report have in common.

namespace tokenmill {

using Json = simdjson::dom::element;

// These throw simdjson_error when the member is missing or of another type.
inline std::uint64_t number_in(Json object, const char* key) { return object[key].get_uint64(); }
inline std::string text_in(Json object, const char* key) {
  return std::string(object[key].get_string().value());
}
inline simdjson::dom::array array_in(Json object, const char* key) {
  return object[key].get_array();
}

// Returns read(root). Turns a wrong shape into an Error that names the file.
template <typename Read>
auto parse_stored_json(const std::string& json, const std::filesystem::path& path,
                       const Read& read) {
  try {
    simdjson::dom::parser parser;
    return read(parser.parse(json).value());
  } catch (const simdjson::simdjson_error& error) {
    throw damaged(path, std::string("it is damaged, or not tokenmill's (") + error.what() + ')');
  }
}

void add_counts(const Counts& more, Counts& sum);

// As members of the current object.
void write_counts(const Counts& counts, JsonWriter& json);
Counts read_counts(Json object);

void write_files(const std::vector<FileSummary>& files, const char* key, JsonWriter& json);
std::vector<FileSummary> read_files(Json object, const char* key);

// As the member "shards".
void write_shards(const std::vector<ManifestShard>& shards, JsonWriter& json);
std::vector<ManifestShard> read_shards(Json object);

// Adds the members "splits" and "domains": what the shards come to.
void write_totals(const std::vector<ManifestShard>& shards, bool by_domain, JsonWriter& json);

}  // namespace tokenmill
