#include "formats/json_record.h"

#include <algorithm>
#include <cstring>

#include "formats/json_string.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool same_but_for_case(std::string_view left, std::string_view right) {
  const auto lower = [](char byte) { return lower_case(byte); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

JsonKind kind_starting_with(char byte) {
  switch (byte) {
    case '"':
      return JsonKind::kString;
    case '{':
      return JsonKind::kObject;
    case '[':
      return JsonKind::kArray;
    case 'n':
      return JsonKind::kNull;
    case 't':
    case 'f':
      return JsonKind::kBoolean;
    default:
      return JsonKind::kNumber;
  }
}

void fill(JsonField& field, JsonKind kind, std::string_view value, bool exact) {
  if (value.data() != field.out) std::memcpy(field.out, value.data(), value.size());
  field.kind = kind;
  field.size = value.size();
  field.exact = exact;
}

}  // namespace

struct JsonRecordScanner::Listing {
  std::vector<std::string> paths;
  std::string path;  // Of the value being scanned.
  std::size_t longest = 0;
  unsigned depth = 1;  // Where `path` leads: members any deeper are inside arrays.

  void add(std::size_t string_size) {
    constexpr std::size_t kMost = 12;
    if (string_size > longest) {
      longest = string_size;
      paths.insert(paths.begin(), path);
    } else {
      paths.push_back(path);
    }
    if (paths.size() > kMost) paths.pop_back();
  }
};

bool JsonRecordScanner::scan(const char* line) {
  Matches matches;
  for (std::size_t i = 0; i < kFields; ++i) {
    fields_[i] = {.path = fields_[i].path, .out = fields_[i].out};
    matches[i].rest = fields_[i].path;
  }
  at_ = line;
  skip_space();
  if (*at_ != '{') return fail("expected an object");
  if (!object(matches, 1)) return false;
  skip_space();
  return *at_ == terminator_ || fail("more follows the object");
}

std::vector<std::string> JsonRecordScanner::list_fields(const char* line) {
  Listing listing;
  listing_ = &listing;
  scan(line);
  listing_ = nullptr;
  return listing.paths;
}

bool JsonRecordScanner::value(const Matches& matches, unsigned depth) {
  const char* const start = at_;
  const JsonKind kind = kind_starting_with(*start);
  bool sound = false;
  switch (kind) {
    case JsonKind::kString:
      return string_value(matches);
    case JsonKind::kObject:
    case JsonKind::kArray:
      if (depth == kMaxDepth) return fail("nested over the limit of 1,024 levels");
      sound = kind == JsonKind::kObject ? object(matches, depth + 1) : array(depth + 1);
      break;
    case JsonKind::kNumber:
      sound = number();
      break;
    default:
      sound = word("null") || word("true") || word("false") || fail("expected a value");
  }
  for (std::size_t i = 0; sound && i < kFields; ++i) {
    if (matches[i].here) fill(fields_[i], kind, {start, at_}, matches[i].exact);
  }
  return sound;
}

bool JsonRecordScanner::member(const Matches& parent, unsigned depth) {
  if (*at_ != '"') return fail("expected a key in double quotes");
  if (!string(scratch_)) return false;
  const std::string_view key = string_;
  if (!take(':')) return fail("expected a colon");

  Matches matches;
  for (std::size_t i = 0; i < kFields; ++i) {
    const std::string_view rest = parent[i].rest;
    const bool whole = rest.size() == key.size();
    if (rest.empty() || rest.size() < key.size() || (!whole && rest[key.size()] != '.')) continue;
    const bool exact = parent[i].exact && rest.starts_with(key);
    if (exact || (!fields_[i].exact && same_but_for_case(rest.substr(0, key.size()), key))) {
      matches[i] = {
          .rest = whole ? "" : rest.substr(key.size() + 1), .here = whole, .exact = exact};
    }
  }
  if (listing_ == nullptr || listing_->depth != depth) return value(matches, depth);

  const std::size_t parent_size = listing_->path.size();
  listing_->path.append(depth > 1 ? "." : "").append(key.substr(0, 100));
  const JsonKind kind = kind_starting_with(*at_);
  listing_->depth = kind == JsonKind::kObject ? depth + 1 : depth;
  const bool sound = value(matches, depth);
  if (kind != JsonKind::kObject) listing_->add(kind == JsonKind::kString ? string_.size() : 0);
  listing_->depth = depth;
  listing_->path.resize(parent_size);
  return sound;
}

bool JsonRecordScanner::object(const Matches& matches, unsigned depth) {
  take('{');
  if (*at_ != '}') {
    for (bool more = true; more; more = take(',')) {
      if (!member(matches, depth)) return false;
    }
  }
  return word("}") || fail("expected a comma or }");
}

bool JsonRecordScanner::array(unsigned depth) {
  take('[');
  if (*at_ != ']') {
    for (bool more = true; more; more = take(',')) {
      if (!value({}, depth)) return false;
    }
  }
  return word("]") || fail("expected a comma or ]");
}

bool JsonRecordScanner::string(char* out) {
  const JsonString decoded = decode_json_string(*kernels_, at_ + 1, out);
  at_ = decoded.in;
  string_ = {out, decoded.out};
  lone_surrogate_ = decoded.lone_surrogate;
  return word("\"") || fail(*at_ == '\\' ? "a bad escape" : "a control character in a string");
}

bool JsonRecordScanner::string_value(const Matches& matches) {
  // The first field is the long one, so it is decoded in place.
  if (!string(matches[0].here ? fields_[0].out : scratch_)) return false;
  for (std::size_t i = 0; i < kFields; ++i) {
    if (!matches[i].here) continue;
    fill(fields_[i], JsonKind::kString, string_, matches[i].exact);
    fields_[i].lone_surrogate = lone_surrogate_;
  }
  return true;
}

bool JsonRecordScanner::number() {
  if (word("NaN")) return true;
  word("-");
  if (word("Infinity")) return true;
  if (!word("0") && !digits()) return fail("expected a value");
  if (word(".") && !digits()) return fail("a bad number");
  if (!word("e") && !word("E")) return true;
  if (!word("+")) word("-");
  return digits() || fail("a bad number");
}

bool JsonRecordScanner::digits() {
  const char* const start = at_;
  while (is_digit(*at_)) ++at_;
  return at_ != start;
}

bool JsonRecordScanner::word(std::string_view spelling) {
  if (std::string_view(at_, spelling.size()) != spelling) return false;
  at_ += spelling.size();
  return true;
}

// Takes a separator, with the space around it.
bool JsonRecordScanner::take(char expected) {
  skip_space();
  if (*at_ != expected) return false;
  ++at_;
  skip_space();
  return true;
}

void JsonRecordScanner::skip_space() {
  const auto is_space = [this](char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || (byte == '\n' && terminator_ != '\n');
  };
  while (is_space(*at_)) ++at_;
}

bool JsonRecordScanner::fail(const char* problem) {
  const bool at_end = at_[0] == '\n' || (at_[0] == '\r' && at_[1] == '\n');
  problem_ = at_end && terminator_ == '\n' ? "the line ends before the record does" : problem;
  return false;
}

}  // namespace tokenmill
