#include "formats/shards/tf_example.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/utf8.h"
#include "formats/shards/arrow_scalar.h"
#include "formats/shards/json_text.h"

// Every level is a tag, a length and a body:
//   Example {0A Features {0A entry {0A name, 12 Feature {LIST {0A values}}} ...}}
// A list of bytes repeats 0A for each value. The others have one, with the numbers packed.

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;

constexpr char kFirst = 0x0A;
constexpr char kSecond = 0x12;
enum class List : char { kNone = 0, kBytes = 0x0A, kFloats = 0x12, kIntegers = 0x1A };

const ArrowType& element_type(List list) {
  static const ArrowType kText = ArrowType::of("u", "");
  static const ArrowType kFloat = ArrowType::of("f", "");
  static const ArrowType kInteger = ArrowType::of("l", "");
  if (list == List::kBytes) return kText;
  return list == List::kFloats ? kFloat : kInteger;
}

char* put_varint(std::uint64_t value, char* at) {
  for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
  *at++ = static_cast<char>(value);
  return at;
}

void put_varint(std::uint64_t value, Buffer<char>& out) {
  out.set_end(put_varint(value, out.room_for(10)));
}

void put_head(char tag, std::size_t size, Buffer<char>& out) {
  out.push_back(tag);
  put_varint(size, out);
}

std::size_t with_head(std::size_t size) { return 1 + ((std::bit_width(size | 1) + 6) / 7) + size; }

void put_feature(std::string_view name, List list, std::string_view values, Buffer<char>& out) {
  const bool packed = list != List::kBytes && !values.empty();
  const std::size_t list_size = packed ? with_head(values.size()) : values.size();
  put_head(kFirst, with_head(name.size()) + with_head(with_head(list_size)), out);
  put_head(kFirst, name.size(), out);
  out.append(name);
  put_head(kSecond, with_head(list_size), out);
  put_head(static_cast<char>(list), list_size, out);
  if (packed) put_head(kFirst, values.size(), out);
  out.append(values);
}

List list_for(const ArrowType& column) {
  const ArrowType& type = column.plain();
  const bool is_list = type.kind == Kind::kList || type.kind == Kind::kFixedList;
  switch (is_list ? type.children[0].plain().kind : type.kind) {
    case Kind::kBoolean:
    case Kind::kSigned:
    case Kind::kUnsigned:
      return List::kIntegers;
    case Kind::kFloat:
    case Kind::kDecimal:
      return List::kFloats;
    case Kind::kString:
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kBinary:
    case Kind::kFixedBinary:
      return List::kBytes;
    default:
      return List::kNone;
  }
}

// From worst to best.
enum class Fit : std::uint8_t { kNone, kClose, kExact };

class ExampleEncoder {
 public:
  void encode(TokenLists tokens, std::string_view fields, const ArrowType& columns,
              Buffer<char>& out) {
    features_.clear();
    for (const auto& [name, values] : tokens) {
      values_.clear();
      char* at = values_.room_for(10 * values.size());
      for (const std::int64_t value : values)
        at = put_varint(static_cast<std::uint64_t>(value), at);
      values_.set_end(at);
      put_feature(name, List::kIntegers, as_text(values_), features_);
    }
    overflow_.clear();
    overflow_.push_back('{');
    taken_.assign(columns.children.size(), false);
    for (JsonItems members(fields); members.next();) {
      const std::size_t column = columns.child_named(members.name());
      Fit fit = Fit::kNone;
      if (column < taken_.size() && !taken_[column] && members.name() != kOverflowColumn) {
        taken_[column] = true;
        fit = add(columns.children[column], members.value());
      }
      if (fit != Fit::kExact) append_member(members.key(), members.value(), overflow_);
    }
    overflow_.push_back('}');
    if (overflow_.size() > 2) {
      values_.clear();
      put_head(kFirst, overflow_.size(), values_);
      values_.append(overflow_);
      put_feature(kOverflowColumn, List::kBytes, as_text(values_), features_);
    }
    put_head(kFirst, features_.size(), out);
    out.append(features_);
  }

 private:
  Fit add(const ArrowType& column, std::string_view value) {
    const List list = list_for(column);
    // A feature can't be null, so `other_fields` has to say so.
    if (list == List::kNone || value == "null") return Fit::kNone;
    values_.clear();
    Fit fit = Fit::kExact;
    if (column.plain().children.empty()) {
      fit = add_element(list, value);
    } else if (value.starts_with('[')) {
      std::size_t count = 0;
      for (JsonItems elements(value); elements.next(); ++count) {
        fit = std::min(fit, add_element(list, elements.value()));
      }
      if (count == 1) fit = std::min(fit, Fit::kClose);  // It reads back as no list.
    } else {
      fit = Fit::kNone;
    }
    if (fit != Fit::kNone) put_feature(column.name, list, as_text(values_), features_);
    return fit;
  }

  Fit add_element(List list, std::string_view value) {
    stored_.clear();
    const bool exact = parse_scalar(element_type(list), value, stored_);
    if (list == List::kIntegers) {
      const bool is_boolean = value == "true" || value == "false";
      if (!exact && !is_boolean) return Fit::kNone;
      put_varint(value == "true" ? 1 : unsigned_value(as_text(stored_)), values_);
    } else if (list == List::kBytes) {
      if (!value.starts_with('"')) return Fit::kNone;
      put_head(kFirst, stored_.size(), values_);
      values_.append(stored_);
    } else {
      float number = 0;
      if (std::from_chars(value.data(), value.data() + value.size(), number).ec != std::errc()) {
        return Fit::kNone;
      }
      values_.append(bytes_of(&number));
    }
    return exact ? Fit::kExact : Fit::kClose;
  }

  Buffer<char> features_;
  Buffer<char> values_;
  Buffer<char> stored_;
  Buffer<char> overflow_;
  std::vector<bool> taken_;
};

// Each take_ function removes what it reads, and returns whether that was sound.

bool take_varint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 10); ++i) {
    value |= static_cast<std::uint64_t>(bytes[i] & 0x7F) << (7 * i);
    if ((bytes[i] & 0x80) != 0) continue;
    bytes.remove_prefix(i + 1);
    return true;
  }
  return false;
}

bool take_body(std::string_view& bytes, char tag, std::string_view& body) {
  if (!bytes.starts_with(tag)) return false;
  bytes.remove_prefix(1);
  std::uint64_t size = 0;
  if (!take_varint(bytes, size) || size > bytes.size()) return false;
  body = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

bool only_body(std::string_view bytes, char tag, std::string_view& body) {
  return take_body(bytes, tag, body) && bytes.empty();
}

struct Feature {
  std::string_view name;
  List list = List::kNone;
  std::string_view values;
};

bool take_feature(std::string_view& features, Feature& feature) {
  std::string_view entry;
  std::string_view body;
  if (!take_body(features, kFirst, entry) || !take_body(entry, kFirst, feature.name) ||
      !utf8::is_valid(feature.name) || !only_body(entry, kSecond, body) || body.empty() ||
      !only_body(body, body[0], feature.values)) {
    return false;
  }
  feature.list = static_cast<List>(body[0]);
  if (feature.list == List::kBytes) return true;
  return (feature.list == List::kFloats || feature.list == List::kIntegers) &&
         (feature.values.empty() || only_body(feature.values, kFirst, feature.values));
}

bool take_list(std::string_view& features, std::string_view name, Buffer<std::int32_t>& values) {
  Feature feature;
  if (!take_feature(features, feature) || feature.name != name || feature.list != List::kIntegers) {
    return false;
  }
  values.clear();
  for (std::uint64_t stored = 0; !feature.values.empty();) {
    if (!take_varint(feature.values, stored)) return false;
    const auto value = static_cast<std::int64_t>(stored);
    if (!std::in_range<std::int32_t>(value)) return false;
    values.push_back(static_cast<std::int32_t>(value));
  }
  return true;
}

bool take_tokens(std::string_view& features, TokenColumns tokens, Batch& batch) {
  thread_local std::array<Buffer<std::int32_t>, TokenColumns::kMost> values;
  TokenColumns::Lists lists;
  for (std::size_t i = 0; i < tokens.names().size(); ++i) {
    if (!take_list(features, tokens.names()[i], values[i])) return false;
    lists[i] = values[i];
  }
  return tokens.join(lists, batch);
}

bool take_element(Feature& feature, Buffer<char>& json) {
  std::uint64_t number = 0;
  std::string_view stored = bytes_of(&number);
  if (feature.list == List::kFloats) {
    stored = feature.values.substr(0, sizeof(float));
    if (stored.size() < sizeof(float)) return false;
    feature.values.remove_prefix(sizeof(float));
  } else if (feature.list == List::kIntegers ? !take_varint(feature.values, number)
                                             : !take_body(feature.values, kFirst, stored)) {
    return false;
  }
  spell_scalar(element_type(feature.list), stored, json);
  return true;
}

bool spell_feature(Feature feature, Buffer<char>& json) {
  begin_member(feature.name, json);
  const std::size_t begin = json.size();
  json.push_back('[');
  std::size_t count = 0;
  for (; !feature.values.empty(); ++count) {
    if (count > 0) json.push_back(',');
    if (!take_element(feature, json)) return false;
  }
  if (count == 1) {
    json.set_end(std::shift_left(json.begin() + begin, json.end(), 1));
  } else {
    json.push_back(']');
  }
  return true;
}

// The object in `other_fields`, which is the last feature.
bool find_overflow(std::string_view features, std::string_view& overflow) {
  Feature last;
  while (!features.empty()) {
    if (!take_feature(features, last)) return false;
  }
  return last.name != kOverflowColumn ||
         (last.list == List::kBytes && only_body(last.values, kFirst, overflow) &&
          overflow.starts_with('{') && is_json(overflow));
}

}  // namespace

void encode_example(TokenLists tokens, std::string_view fields, const ArrowType& columns,
                    Buffer<char>& out) {
  thread_local ExampleEncoder encoder;  // Not the sink's, since thousands can be open.
  encoder.encode(tokens, fields, columns, out);
}

bool decode_example(std::string_view example, TokenColumns tokens, Batch& batch) {
  std::string_view features;
  std::string_view overflow = "{}";
  if (!only_body(example, kFirst, features) || !take_tokens(features, tokens, batch) ||
      !find_overflow(features, overflow)) {
    return false;
  }
  Buffer<char>& json = batch.records.values;
  json.push_back('{');
  for (Feature feature; take_feature(features, feature);) {
    if (feature.name == kOverflowColumn || has_member(overflow, feature.name)) continue;
    if (!spell_feature(feature, json)) return false;
  }
  for (JsonItems members(overflow); members.next();) {
    append_member(members.key(), members.value(), json);
  }
  json.push_back('}');
  batch.records.end_row();
  batch.rows.emplace_back();
  return true;
}

}  // namespace tokenmill
