#include "engine/ownership.h"

#include <simdjson.h>

#include <optional>
#include <set>

#include "base/checksum.h"
#include "base/quoting.h"

namespace tokenmill {

namespace fs = std::filesystem;

bool holds_our_manifest(const Layout& layout, Storage& storage) {
  const std::optional<StorageEntry> entry = storage.find(layout.manifest());
  if (!entry || entry->is_folder || entry->bytes == 0) return false;
  simdjson::dom::parser parser;
  const auto root = parser.parse(storage.read_all(entry->path));
  return root["tokenmill_version"].error() == simdjson::SUCCESS;
}

bool holds_our_page(const Layout& layout, Storage& storage) {
  constexpr std::string_view kStart = "<!doctype html><!-- tokenmill report -->";
  const std::optional<StorageEntry> entry = storage.find(layout.page());
  return entry && !entry->is_folder && storage.read(entry->path, 0, kStart.size()) == kStart;
}

Error in_the_way(const fs::path& file) {
  return file_error(file,
                    "it is in the way, and no run here is known to have written it; "
                    "move it, or choose another output folder");
}

bool names_template(Storage& storage, const fs::path& record) {
  const std::optional<StorageEntry> entry = storage.find(record);
  if (!entry || entry->is_folder) return false;
  simdjson::dom::parser parser;
  const auto root = parser.parse(storage.read_all(record));
  return root["tokenizer"]["chat_template_xxh3"].error() == simdjson::SUCCESS;
}

void refuse_users_tokenizer(const Layout& layout, Storage& storage, const fs::path& record,
                            bool with_template) {
  if (!storage.find(record)) return;
  simdjson::dom::parser parser;
  simdjson::dom::element tokenizer;
  if (parser.parse(storage.read_all(record))["tokenizer"].get(tokenizer) != simdjson::SUCCESS) {
    return;
  }
  if (tokenizer.is_null() && storage.find(layout.tokenizer())) throw in_the_way(layout.tokenizer());
  const auto refuse_if_changed = [&](const fs::path& file, const char* checksum) {
    if (!storage.find(file)) return;
    std::string_view written;
    if (tokenizer[checksum].get(written) != simdjson::SUCCESS ||
        written != Checksum::of(storage.read_all(file))) {
      throw in_the_way(file);
    }
  };
  refuse_if_changed(layout.config(), "config_xxh3");
  if (with_template) refuse_if_changed(layout.chat_template(), "chat_template_xxh3");
}

void refuse_users_logs(const Layout& layout, Storage& storage) {
  if (!storage.find(layout.manifest())) return;
  simdjson::dom::parser parser;
  simdjson::dom::array listed;
  std::set<std::string_view> names;
  const auto root = parser.parse(storage.read_all(layout.manifest()));
  if (root["logs"].get(listed) == simdjson::SUCCESS) {
    for (const simdjson::dom::element file : listed) {
      if (std::string_view name; file["name"].get(name) == simdjson::SUCCESS) names.insert(name);
    }
  }
  for (const SideLog log : kSideLogs) {
    const fs::path path = layout.log(log);
    const bool is_ours = log == kRejectsLog || names.contains(path.filename().native());
    if (!is_ours && storage.find(path)) throw in_the_way(path);
  }
}

}  // namespace tokenmill
