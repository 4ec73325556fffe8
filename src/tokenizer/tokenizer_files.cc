#include "tokenizer/tokenizer_files.h"

#include <algorithm>
#include <cstdlib>

#include "base/quoting.h"
#include "base/read_file.h"
#include "base/utf8.h"
#include "tokenizer/byte_alphabet.h"
#include "tokenizer/ranks/rank_file.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kJson = "tokenizer.json";
constexpr const char* kConfig = "tokenizer_config.json";
constexpr const char* kHowToConvert =
    "write one with transformers' AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)";

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

// Each byte is its own id, and 256 ends a text. `tokenizers` can load this too.
TokenizerFiles bytes_tokenizer() {
  std::string vocabulary;
  for (int byte = 0; byte < 256; ++byte) {
    vocabulary += byte == '"' || byte == '\\' ? "\"\\" : "\"";
    vocabulary += byte_alphabet::spell(std::string(1, static_cast<char>(byte)));
    vocabulary += "\":" + std::to_string(byte) + (byte < 255 ? "," : "");
  }
  const std::string byte_level =
      R"({"type":"ByteLevel","add_prefix_space":false,"trim_offsets":false,"use_regex":false})";
  return {"bytes",
          R"({"version":"1.0","added_tokens":[{"id":256,"content":"<|endoftext|>","special":true,)"
          R"("single_word":false,"lstrip":false,"rstrip":false,"normalized":false}],)"
          R"("pre_tokenizer":)" +
              byte_level + R"(,"decoder":)" + byte_level +
              R"(,"model":{"type":"BPE","merges":[],"vocab":{)" + vocabulary + "}}}\n",
          ""};
}

// Such a protobuf starts with its first piece: field 1, which has a string and then a float.
bool is_sentencepiece_model(std::string_view content) {
  if (content.size() < 4 || content[0] != '\x0A' || content[2] != '\x0A') return false;
  const std::size_t after_string = 4 + std::size_t{static_cast<std::uint8_t>(content[3])};
  return after_string < content.size() && content[after_string] == '\x15';
}

SharedText read_as_json(const fs::path& path) {
  SharedText content = SharedText::read(path);
  if (is_rank_file(content.view())) return convert_rank_file(path, content.view());
  if (is_sentencepiece_model(content.view())) {
    throw file_error(path,
                     std::string("tokenmill doesn't read SentencePiece's own format; pass the ") +
                         "model's tokenizer.json, or " + kHowToConvert);
  }
  return content;
}

TokenizerFiles read_files(const std::string& name, const fs::path& json) {
  // The other files in a folder describe the tokenizer.json there, and no other file.
  const auto beside = [&json](const char* file) {
    const fs::path path = json.parent_path() / file;
    return json.filename() == kJson && is_there(path) ? read_file(path) : "";
  };
  return {utf8::repaired(name), read_as_json(json), beside(kConfig), beside("chat_template.jinja")};
}

TokenizerFiles read_local(const fs::path& given) {
  const fs::path json = fs::is_directory(given) ? given / kJson : given;
  if (!is_there(json)) {
    throw Error(given.string() + ": this folder has no tokenizer.json; name a tiktoken rank file " +
                "in it, or " + kHowToConvert);
  }
  // A folder and the file in it are one tokenizer, so they get one name.
  const fs::path whole = fs::absolute(json).lexically_normal();
  return read_files((json.filename() == kJson ? whole.parent_path() : whole).filename(), json);
}

// Where huggingface_hub keeps its downloads.
fs::path hub_cache() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (!variable(name).empty()) return variable(name);
  }
  if (!variable("HF_HOME").empty()) return variable("HF_HOME") / "hub";
  const fs::path caches = variable("XDG_CACHE_HOME");
  return (caches.empty() ? variable("HOME") / ".cache" : caches) / "huggingface" / "hub";
}

// Importing huggingface_hub to look there would take longer than a small job does.
std::optional<fs::path> cached_json(std::string repository) {
  if (const auto slash = repository.find('/'); slash != std::string::npos) {
    repository.replace(slash, 1, "--");
  }
  const fs::path root = hub_cache() / ("models--" + repository);
  if (!is_there(root / "refs" / "main")) return std::nullopt;
  const std::string commit = read_file(root / "refs" / "main");
  const fs::path snapshot = root / "snapshots" / commit;
  // The config decides EOS, so a cache that never asked for it is not good enough.
  const bool config_known =
      is_there(snapshot / kConfig) || is_there(root / ".no_exist" / commit / kConfig);
  if (!config_known || !is_there(snapshot / kJson)) return std::nullopt;
  return snapshot / kJson;
}

}  // namespace

std::optional<std::string> hub_id(const std::string& name) {
  if (name == "gpt2") return "openai-community/gpt2";
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const bool well_formed = !name.empty() && std::ranges::all_of(name, allowed) &&
                           std::ranges::count(name, '/') <= 1 && name.find_first_of("./-") != 0 &&
                           name.find("..") == std::string::npos && !name.ends_with('/') &&
                           !name.ends_with(".json") && !name.ends_with(".tiktoken") &&
                           !name.ends_with("tokenizer.model");
  return well_formed ? std::optional(name) : std::nullopt;
}

std::optional<TokenizerFiles> find_tokenizer_files(const std::string& name) {
  if (name == "bytes") return bytes_tokenizer();
  const std::optional<std::string> repository = hub_id(name);
  // An output folder named gpt2 must not hide the hub's.
  const bool is_other_folder = is_there(fs::path(name) / ".") && !is_there(fs::path(name) / kJson);
  if (is_there(name) && !(name == "gpt2" && is_other_folder)) return read_local(name);
  if (!repository) {
    throw Error(name + ": no such tokenizer; pass a tokenizer.json, a folder with one, " +
                "a tiktoken rank file, a hub id such as gpt2, or bytes");
  }
  for (const std::string& known_as : {*repository, name}) {
    if (const auto json = cached_json(known_as)) return read_files(*repository, *json);
  }
  return std::nullopt;
}

}  // namespace tokenmill
