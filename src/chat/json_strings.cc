#include "chat/json_strings.h"

#include <algorithm>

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

void append_without_nulls(std::string_view json, Buffer<char>& out) {
  if (json[0] != '{' && json[0] != '[') {
    out.append(json);
    return;
  }
  out.push_back(json[0]);
  const std::size_t start = out.size();
  for (JsonItems items(json); items.next();) {
    if (json[0] == '{' && items.value() == "null") continue;
    if (out.size() > start) out.push_back(',');
    if (json[0] == '{') {
      out.append(items.key());
      out.push_back(':');
    }
    append_without_nulls(items.value(), out);
  }
  out.push_back(json.back());
}

}  // namespace

std::string_view without_nulls(std::string_view json, TextArena& arena) {
  if (json.find("null") == kNotFound) return json;
  Buffer<char>& out = arena.fresh();
  append_without_nulls(json, out);
  return as_text(out);
}

std::size_t depth_of(std::string_view json) {
  std::size_t depth = 0;
  std::size_t deepest = 0;
  split_at_strings(
      json, [](std::string_view) {},
      [&](std::string_view rest) {
        for (const char byte : rest) {
          if (byte == '{' || byte == '[') deepest = std::max(deepest, ++depth);
          if (byte == '}' || byte == ']') --depth;
        }
      });
  return deepest;
}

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
      [&](std::string_view string) {
        const std::string_view content = decoded(string, arena);
        const std::string_view changed = change(content);
        changed == content ? out.append(string) : append_json_string(changed, out);
      },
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
