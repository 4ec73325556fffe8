#include "engine/identity.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/quoting.h"
#include "engine/options.h"
#include "engine/stored_json.h"

namespace tokenmill {
namespace {

std::string was_and_is(const std::string& what, const std::string& before, const std::string& now) {
  return what + " was " + before + " and is now " + now;
}

std::string spelled(const Identity& identity, const std::string& option) {
  const auto found = identity.recipe.find(option);
  return found == identity.recipe.end() || found->second == "null" ? "unset" : found->second;
}

std::map<std::string, std::string> recipe_in(Json root) {
  std::map<std::string, std::string> values;
  const simdjson::dom::object recipe = root["recipe"].get_object();
  for (const auto [option, value] : recipe) values.emplace(option, simdjson::minify(value));
  return values;
}

std::string option_change(const Identity& before, const Identity& now, const OptionSpec& spec) {
  const std::string option(spec.name);
  if (spelled(before, option) == spelled(now, option)) return {};
  return was_and_is(flag_of(option), spelled(before, option), spelled(now, option));
}

std::string list_change(const std::vector<std::string>& before,
                        const std::vector<std::string>& now) {
  if (before == now) return {};
  const std::set<std::string> old_names(before.begin(), before.end());
  const std::set<std::string> new_names(now.begin(), now.end());
  for (const std::string& name : before) {
    if (!new_names.contains(name)) return name + " is no longer among the inputs";
  }
  for (const std::string& name : now) {
    if (!old_names.contains(name)) return name + " is a new input";
  }
  return "the inputs are in another order";
}

}  // namespace

const char* tokenmill_version() { return TOKENMILL_VERSION; }

std::string identity_json(const Job& job, const Manifest& manifest) {
  JsonWriter json;
  json.text("tokenmill_version", TOKENMILL_VERSION);
  json.text("libraries", job.libraries);
  write_tokenizer(manifest.tokenizer, json);
  write_recipe(job.options, !manifest.skipped_files.empty(), json);
  if (!manifest.stages.empty()) json.text("stages", manifest.stages);
  json.begin_array("inputs");
  for (std::size_t i = 0; i < job.stamps.size(); ++i) {
    json.begin_object();
    json.text("name", manifest.inputs[i].name);
    json.number("bytes", job.stamps[i].bytes);
    json.text("sample_xxh3", job.stamps[i].sample);
    json.number("modified_ns", job.stamps[i].modified_ns);
    json.end();
  }
  json.end();
  return json.finish();
}

Identity parse_identity(const std::string& json, const std::filesystem::path& path) {
  return parse_stored_json(json, path, [](Json root) {
    Identity identity;
    identity.version = text_in(root, "tokenmill_version");
    if (identity.version != TOKENMILL_VERSION)
      return identity;  // The rest may be shaped otherwise.
    if (root["libraries"].error() == simdjson::SUCCESS) {
      identity.libraries = text_in(root, "libraries");
    }
    if (root["stages"].error() == simdjson::SUCCESS) identity.stages = text_in(root, "stages");
    identity.tokenizer_name = "none";
    if (const Json tokenizer = root["tokenizer"]; !tokenizer.is_null()) {
      identity.tokenizer_name = text_in(tokenizer, "name");
      identity.tokenizer_checksum = text_in(tokenizer, "xxh3");
      if (tokenizer["chat_template_xxh3"].error() == simdjson::SUCCESS) {
        identity.template_checksum = text_in(tokenizer, "chat_template_xxh3");
      }
      const Json eos = tokenizer["eos"];
      identity.eos = eos.is_null() ? "none" : text_in(eos, "token");
    }
    identity.recipe = recipe_in(root);
    // Naming the default makes no other run.
    if (spelled(identity, "format") == "unset") {
      const bool has_tokens = !identity.tokenizer_checksum.empty();
      identity.recipe["format"] = json_quoted(default_shard_kind(has_tokens).name);
    }
    for (const Json input : array_in(root, "inputs")) {
      const bool has_time = input["modified_ns"].error() == simdjson::SUCCESS;
      identity.names.push_back(text_in(input, "name"));
      identity.stamps.push_back({.bytes = number_in(input, "bytes"),
                                 .modified_ns = has_time ? number_in(input, "modified_ns") : 0,
                                 .sample = text_in(input, "sample_xxh3")});
    }
    return identity;
  });
}

std::string recipe_change(const Identity& before, const Identity& now) {
  if (before.version != now.version) {
    return was_and_is("tokenmill's version", before.version, now.version);
  }
  if (before.tokenizer_checksum != now.tokenizer_checksum) {
    return before.tokenizer_name == now.tokenizer_name
               ? "the tokenizer " + now.tokenizer_name + " has changed"
               : was_and_is("the tokenizer", before.tokenizer_name, now.tokenizer_name);
  }
  if (before.libraries && now.libraries && before.libraries != now.libraries) {
    return "it used " + *before.libraries + ", and this one uses " + *now.libraries;
  }
  for (const OptionSpec& spec : option_specs()) {
    if (std::string change = option_change(before, now, spec); !change.empty()) return change;
  }
  if (before.stages != now.stages) return was_and_is("stages=", before.stages, now.stages);
  if (before.template_checksum != now.template_checksum) return "the chat template has changed";
  if (before.eos != now.eos) return was_and_is("the tokenizer's EOS", before.eos, now.eos);
  return list_change(before.names, now.names);
}

std::string curation_change(const Identity& before, const PrepareOptions& options) {
  JsonWriter json;
  write_recipe(options, false, json);
  Identity now;
  now.recipe = parse_stored_json(json.finish(), "the options", recipe_in);
  for (const OptionSpec& spec : option_specs()) {
    if (spec.effect != Effect::kCuration) continue;
    if (std::string change = option_change(before, now, spec); !change.empty()) return change;
  }
  return {};
}

std::string input_change(const FileStamp& before, const FileStamp& now) {
  if (before.bytes != now.bytes) {
    return was_and_is("its size", std::to_string(before.bytes), std::to_string(now.bytes));
  }
  if (before.sample != now.sample) return "its content differs";
  return before.modified_ns == now.modified_ns ? "" : "its modification time differs";
}

std::string times_checksum(const std::vector<FileStamp>& stamps) {
  Checksum checksum;
  for (const FileStamp& stamp : stamps) checksum.add(bytes_of(&stamp.modified_ns));
  return checksum.hex();
}

}  // namespace tokenmill
