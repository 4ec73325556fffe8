#include "chat/json_strings.h"

#include "formats/json_string.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

// Calls on_string for each string, with its quotes, and on_rest for what lies between them.
template <typename OnString, typename OnRest>
void split_at_strings(std::string_view json, OnString on_string, OnRest on_rest) {
  for (std::size_t begin = json.find('"'); begin != kNotFound; begin = json.find('"')) {
    std::size_t end = begin + 1;
    while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
    on_rest(json.substr(0, begin));
    on_string(json.substr(begin, end + 1 - begin));
    json.remove_prefix(end + 1);
  }
  on_rest(json);
}

}  // namespace

std::string_view decoded(std::string_view string, TextArena& arena, bool* repaired) {
  if (string.find('\\') == kNotFound) return string.substr(1, string.size() - 2);
  Buffer<char>& out = arena.fresh();
  if (!append_decoded(string, out) && repaired != nullptr) *repaired = true;
  return as_text(out);
}

std::string_view with_strings_changed(std::string_view json, const StringChange& change,
                                      TextArena& arena) {
  if (json.empty()) return json;
  Buffer<char>& out = arena.fresh();
  split_at_strings(
      json,
      [&](std::string_view string) { append_json_string(change(decoded(string, arena)), out); },
      [&](std::string_view rest) { out.append(rest); });
  return as_text(out);
}

void append_compact(std::string_view json, Buffer<char>& out) {
  Buffer<char> content;
  split_at_strings(
      json,
      [&](std::string_view string) {
        content.clear();
        append_decoded(string, content);
        append_json_string(as_text(content), out);
      },
      [&](std::string_view rest) {
        for (const char byte : rest) {
          if (kWhiteSpace.find(byte) == kNotFound) out.push_back(byte);
        }
      });
}

}  // namespace tokenmill
