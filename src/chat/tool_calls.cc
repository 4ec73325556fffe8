#include "chat/tool_calls.h"

#include <algorithm>
#include <string>

#include "chat/fields.h"
#include "chat/json_strings.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

// Nine letters and digits, as Mistral's templates demand.
std::string quoted_id(std::size_t number) {
  const std::string digits = std::to_string(number);
  return "\"call" + std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits + '"';
}

std::vector<std::string_view> one_or_many(std::string_view value) {
  if (!value.starts_with('[')) return {value};
  std::vector<std::string_view> values;
  for (JsonItems items(value); items.next();) values.push_back(items.value());
  return values;
}

}  // namespace

std::string_view CallNumbering::call(std::string_view functions, TextArena& arena) {
  const std::vector<std::string_view> listed = one_or_many(functions);
  const auto is_function = [](std::string_view value) {
    return value.starts_with('{') && find_field(value, "name").starts_with('"');
  };
  if (listed.empty() || !std::ranges::all_of(listed, is_function)) return {};
  answered_ = calls_;
  Buffer<char>& out = arena.fresh();
  out.append(R"({"tool_calls":[)"sv);
  for (const std::string_view function : listed) {
    if (calls_ > answered_) out.push_back(',');
    out.append(R"({"id":)" + quoted_id(++calls_) + R"(,"type":"function","function":)");
    append_compact(function, out);
    if (!has_member(function, "arguments")) {
      out.resize(out.size() - 1);
      out.append(R"(,"arguments":{}})"sv);
    }
    out.push_back('}');
  }
  out.append("]}"sv);
  return as_text(out);
}

std::string_view CallNumbering::result(TextArena& arena) {
  if (answered_ == calls_) return {};
  return arena.copy(R"({"tool_call_id":)" + quoted_id(++answered_) + '}');
}

std::string_view tool_list(std::string_view array, bool wrap, TextArena& arena) {
  Buffer<char>& out = arena.fresh();
  for (const std::string_view tool : one_or_many(array)) {
    out.push_back(out.empty() ? '[' : ',');
    const bool wraps = wrap && tool.starts_with('{') && !has_member(tool, "function");
    if (wraps) out.append(R"({"type":"function","function":)"sv);
    append_compact(tool, out);
    if (wraps) out.push_back('}');
  }
  if (!out.empty()) out.push_back(']');
  return as_text(out);
}

std::string_view calls_of(const Message& message) {
  return message.extra.empty() ? "" : Fields(message.extra)["tool_calls"];
}

std::vector<std::string_view> called_names(const Message& message, TextArena& arena) {
  std::vector<std::string_view> names;
  const std::string_view calls = calls_of(message);
  if (calls.empty()) return names;
  for (const std::string_view call : one_or_many(calls)) {
    std::string_view name;
    for (const std::string_view path : {"name"sv, "function.name"sv}) {
      if (call.starts_with('{') && !name.starts_with('"')) name = find_field(call, path);
    }
    names.push_back(name.starts_with('"') ? decoded(name, arena) : "");
  }
  return names;
}

}  // namespace tokenmill
