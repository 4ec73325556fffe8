#include "formats/shards/json_text.h"

#include <algorithm>
#include <cstring>

#include "base/batch.h"
#include "base/utf8.h"
#include "formats/json_record.h"
#include "formats/json_string.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// Adds what the kernels may read past the end, and returns the start.
const char* padded(Buffer<char>& text) {
  std::memset(text.room_for(simd::kPadding), 0, simd::kPadding);
  return text.data();
}

std::size_t string_end(std::string_view text, std::size_t at) {
  for (;;) {
    at = text.find('"', at + 1);
    const std::size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at + 1;
  }
}

std::size_t container_end(std::string_view text, std::size_t at) {
  for (std::size_t depth = 0;;) {
    const char byte = text[at];
    at = byte == '"' ? string_end(text, at) : at + 1;
    if (byte == '{' || byte == '[') ++depth;
    if ((byte == '}' || byte == ']') && --depth == 0) return at;
  }
}

struct Found {
  std::string_view value;
  bool exact = false;
};

void search(std::string_view object, std::string_view path, bool exact_so_far, Found& found) {
  for (JsonItems members(object); members.next();) {
    const std::string_view name = members.name();
    if (!starts_path(name, path)) continue;
    const bool exact = exact_so_far && path.starts_with(name);
    if (found.exact && !exact) continue;
    if (name.size() == path.size()) {
      found = {.value = members.value(), .exact = exact};
    } else if (members.value().starts_with('{')) {
      search(members.value(), path.substr(name.size() + 1), exact, found);
    }
  }
}

}  // namespace

bool is_json(std::string_view value) {
  if (value != trimmed(value) || !utf8::is_valid(value)) return false;
  thread_local Buffer<char> record;
  thread_local Buffer<char> scratch;
  // An object is scanned as it is, or one at the limit of nesting would pass it.
  const bool is_object = value.starts_with('{');
  record.clear();
  record.append(std::string_view(is_object ? "" : "{\"\":"));
  record.append(value);
  if (!is_object) record.push_back('}');
  JsonRecordScanner scanner(simd::active(), scratch.room_for(record.size() + simd::kPadding), '\0');
  if (!scanner.scan(padded(record)) || scanner.stop() != record.end()) return false;
  if (is_object) return true;
  JsonItems members(as_text(record));
  return members.next() && members.value().size() == value.size();
}

bool JsonItems::next() {
  at_ = text_.find_first_not_of(", \t\r\n", at_);
  if (at_ == text_.size() - 1) return false;
  if (text_[0] == '{') {
    key_ = take_value();
    at_ = text_.find_first_not_of(": \t\r\n", at_);
  }
  value_ = take_value();
  return true;
}

std::string_view JsonItems::name() {
  if (key_.find('\\') == kNotFound) return key_.substr(1, key_.size() - 2);
  name_.clear();
  append_decoded(key_, name_);
  return as_text(name_);
}

std::string_view JsonItems::take_value() {
  const std::size_t begin = at_;
  const char first = text_[begin];
  if (first == '"') {
    at_ = string_end(text_, begin);
  } else if (first == '{' || first == '[') {
    at_ = container_end(text_, begin);
  } else {
    at_ = text_.find_first_of(",]} \t\r\n", begin);
  }
  return text_.substr(begin, at_ - begin);
}

bool append_decoded(std::string_view string, Buffer<char>& out) {
  if (string.find('\\') == kNotFound) {
    out.append(string.substr(1, string.size() - 2));
    return true;
  }
  thread_local Buffer<char> copy;
  copy.clear();
  copy.append(string.substr(1));
  const JsonString decoded = decode_json_string(simd::active(), padded(copy),
                                                out.room_for(string.size() + simd::kPadding));
  out.set_end(decoded.out);
  return !decoded.lone_surrogate;
}

void append_member(std::string_view key, std::string_view value, Buffer<char>& out) {
  if (out[out.size() - 1] != '{') out.push_back(',');
  out.append(key);
  out.push_back(':');
  out.append(value);
}

void begin_member(std::string_view name, Buffer<char>& out) {
  if (out[out.size() - 1] != '{') out.push_back(',');
  append_json_string(name, out);
  out.push_back(':');
}

bool has_member(std::string_view object, std::string_view name) {
  for (JsonItems members(object); members.next();) {
    if (members.name() == name) return true;
  }
  return false;
}

bool starts_path(std::string_view name, std::string_view path) {
  const auto lower = [](char byte) { return lower_case(byte); };
  return std::ranges::equal(name, path.substr(0, name.size()), {}, lower, lower) &&
         (name.size() == path.size() || path[name.size()] == '.');
}

std::string_view find_field(std::string_view object, std::string_view path) {
  Found found;
  search(object, path, true, found);
  return found.value;
}

}  // namespace tokenmill
