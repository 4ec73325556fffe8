#include "engine/manifest.h"

#include <algorithm>

#include "engine/manifest_checks.h"
#include "engine/options.h"
#include "engine/stored_json.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kFormatVersion = 1;

void write_token(std::string_view key, const std::optional<ManifestToken>& token,
                 JsonWriter& json) {
  if (!token) {
    json.null(key);
    return;
  }
  json.begin_object(key);
  json.number("id", token->id);
  json.text("token", token->token);
  json.end();
}

std::optional<ManifestToken> read_token(Json stored) {
  if (stored.is_null()) return std::nullopt;
  return ManifestToken{.id = static_cast<TokenId>(number_in(stored, "id")),
                       .token = text_in(stored, "token")};
}

std::string text_if_in(Json object, const char* key) {
  return object[key].error() == simdjson::SUCCESS ? text_in(object, key) : "";
}

Manifest read_version_1(Json root) {
  Manifest manifest;
  manifest.format = text_in(root, "format");
  manifest.counts = read_counts(root);
  if (root["paragraphs_cut"].error() == simdjson::SUCCESS) {
    manifest.paragraphs_cut = number_in(root, "paragraphs_cut");
  }
  if (const Json tokenizer = root["tokenizer"]; !tokenizer.is_null()) {
    const std::string dtype = text_in(root, "dtype");
    if (dtype == "uint16") manifest.token_bytes = 2;
    if (dtype == "int32") manifest.token_bytes = 4;
    manifest.tokenizer = {.name = text_in(tokenizer, "name"),
                          .fingerprint = text_in(tokenizer, "fingerprint"),
                          .checksum = text_in(tokenizer, "xxh3"),
                          .config_checksum = text_if_in(tokenizer, "config_xxh3"),
                          .vocab_size = number_in(tokenizer, "vocab_size"),
                          .bos = read_token(tokenizer["bos"]),
                          .eos = read_token(tokenizer["eos"]),
                          .template_checksum = text_if_in(tokenizer, "chat_template_xxh3")};
  }
  for (const Json input : array_in(root, "inputs")) {
    manifest.inputs.push_back({.name = text_in(input, "name"),
                               .bytes = number_in(input, "bytes"),
                               .sample = text_in(input, "sample_xxh3"),
                               .counts = read_counts(input),
                               .schema = text_if_in(input, "schema")});
  }
  for (const Json file : array_in(root, "skipped_files")) {
    manifest.skipped_files.push_back({text_in(file, "name"), text_in(file, "reason")});
  }
  manifest.shards = read_shards(root);
  if (root["logs"].error() == simdjson::SUCCESS) manifest.logs = read_files(root, "logs");
  manifest.stages = text_if_in(root, "stages");
  const simdjson::dom::object recipe = root["recipe"].get_object();
  for (const auto [name, value] : recipe)
    manifest.recipe.emplace_back(name, simdjson::minify(value));
  return manifest;
}

void write_option(std::string_view name, const std::string& spelled, JsonWriter& json) {
  simdjson::dom::parser parser;
  const Json value = parser.parse(spelled);
  if (value.is_null()) {
    json.null(name);
  } else if (value.is_bool()) {
    json.boolean(name, value.get_bool());
  } else if (value.is_uint64()) {
    json.number(name, value.get_uint64());
  } else if (value.is_number()) {
    json.exact(name, value.get_double());
  } else if (value.is_array()) {
    json.begin_array(name);
    const simdjson::dom::array items = value.get_array();
    for (const Json item : items) {
      json.text({}, item.is_string() ? item.get_string().value() : simdjson::minify(item));
    }
    json.end();
  } else {
    json.text(name, value.is_string() ? value.get_string().value() : spelled);
  }
}

template <typename WriteRecipe>
std::string manifest_json(const Manifest& manifest, bool by_domain,
                          const WriteRecipe& write_recipe) {
  JsonWriter json;
  json.number("format_version", kFormatVersion);
  json.text("tokenmill_version", TOKENMILL_VERSION);
  json.text("format", manifest.format);
  if (manifest.token_bytes == 0) {
    json.null("dtype");
  } else {
    json.text("dtype", manifest.token_bytes == 2 ? "uint16" : "int32");
  }
  write_counts(manifest.counts, json);
  if (manifest.paragraphs_cut) json.number("paragraphs_cut", *manifest.paragraphs_cut);
  write_totals(manifest.shards, by_domain, json);
  write_tokenizer(manifest.tokenizer, json);
  write_recipe(json);
  if (!manifest.stages.empty()) json.text("stages", manifest.stages);
  write_skipped_files(manifest, json);
  json.begin_array("inputs");
  for (const ManifestInput& input : manifest.inputs) {
    json.begin_object();
    json.text("name", input.name);
    json.number("bytes", input.bytes);
    json.text("sample_xxh3", input.sample);
    if (!input.schema.empty()) json.text("schema", input.schema);
    write_counts(input.counts, json);
    json.end();
  }
  json.end();
  write_shards(manifest.shards, json);
  if (!manifest.logs.empty()) write_files(manifest.logs, "logs", json);
  return json.finish();
}

}  // namespace

std::string Manifest::option(std::string_view name) const {
  Buffer<char> text;
  for (const auto& [key, value] : recipe) {
    if (key == name && value.starts_with('"')) append_decoded(value, text);
  }
  return {text.begin(), text.end()};
}

bool Manifest::is_shuffled() const {
  return std::ranges::any_of(
      recipe, [](const auto& pair) { return pair.first == "shuffle" && pair.second != "null"; });
}

Training Manifest::training() const { return training_named(option("task")); }

bool Manifest::has_marks() const { return token_bytes != 0 && training() != Training::kPretrain; }

void Manifest::set_option(std::string_view name, std::string json) {
  auto entry =
      std::ranges::find_if(recipe, [name](const auto& pair) { return pair.first == name; });
  if (entry == recipe.end()) entry = recipe.emplace(entry, name, "");
  entry->second = std::move(json);
}

void write_tokenizer(const ManifestTokenizer& tokenizer, JsonWriter& json) {
  if (tokenizer.checksum.empty()) {
    json.null("tokenizer");
    return;
  }
  json.begin_object("tokenizer");
  json.text("name", tokenizer.name);
  json.text("fingerprint", tokenizer.fingerprint);
  json.text("xxh3", tokenizer.checksum);
  if (!tokenizer.config_checksum.empty()) json.text("config_xxh3", tokenizer.config_checksum);
  if (!tokenizer.template_checksum.empty()) {
    json.text("chat_template_xxh3", tokenizer.template_checksum);
  }
  json.number("vocab_size", tokenizer.vocab_size);
  write_token("bos", tokenizer.bos, json);
  write_token("eos", tokenizer.eos, json);
  json.end();
}

void write_skipped_files(const Manifest& manifest, JsonWriter& json) {
  json.begin_array("skipped_files");
  for (const SkippedFile& file : manifest.skipped_files) {
    json.begin_object();
    json.text("name", file.name);
    json.text("reason", file.reason);
    json.end();
  }
  json.end();
}

std::string to_json(const Manifest& manifest, const PrepareOptions& options) {
  return manifest_json(manifest, !options.domain_field.empty(), [&](JsonWriter& json) {
    write_recipe(options, !manifest.skipped_files.empty(), json);
  });
}

std::string to_json(const Manifest& manifest) {
  return manifest_json(manifest, !manifest.option("domain_field").empty(), [&](JsonWriter& json) {
    json.begin_object("recipe");
    for (const auto& [name, value] : manifest.recipe) write_option(name, value, json);
    json.end();
  });
}

std::uint64_t stored_bytes(const Manifest& manifest) {
  std::uint64_t bytes = 0;
  for (const ManifestShard& shard : manifest.shards) {
    for (const FileSummary& file : shard.files) bytes += file.bytes;
  }
  return bytes;
}

Manifest read_manifest(const std::filesystem::path& path) {
  return parse_manifest(read_file(path), path);
}

Manifest parse_manifest(const std::string& json, const std::filesystem::path& path) {
  return parse_stored_json(json, path, [&path](Json root) {
    const std::uint64_t version = number_in(root, "format_version");
    if (version != kFormatVersion || find_shard_kind(text_in(root, "format")) == nullptr) {
      throw file_error(path, "this version of tokenmill can't read its format (format_version " +
                                 std::to_string(version) + "); upgrade tokenmill");
    }
    Manifest manifest = read_version_1(root);
    if (!is_consistent(manifest)) throw damaged(path, "it is damaged");
    return manifest;
  });
}

}  // namespace tokenmill
