#include "formats/shards/arrow_json.h"

#include <algorithm>

#include "base/batch.h"
#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/arrow_scalar.h"
#include "formats/shards/json_text.h"
#include "formats/tables/arrow_bounds.h"

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;

std::string_view bytes_in(const ArrowArray& array, std::int64_t buffer, std::size_t at,
                          std::size_t size) {
  return size == 0 ? ""
                   : std::string_view(static_cast<const char*>(array.buffers[buffer]) + at, size);
}

std::string_view slot(const ArrowArray& array, std::int64_t buffer, std::int64_t index,
                      std::size_t width) {
  return bytes_in(array, buffer, (array.offset + index) * width, width);
}

// An offset, size or index.
std::int64_t count_in(const ArrowArray& array, std::int64_t buffer, std::int64_t index,
                      std::size_t width) {
  return static_cast<std::int64_t>(unsigned_value(slot(array, buffer, index, width)));
}

bool bit(const ArrowArray& array, std::int64_t buffer, std::int64_t index) {
  index += array.offset;
  return (bytes_in(array, buffer, index / 8, 1)[0] >> (index % 8) & 1) != 0;
}

std::string_view stored_value(const ArrowType& type, const ArrowArray& array, std::int64_t index) {
  switch (type.kind) {
    case Kind::kBoolean:
      return {bit(array, 1, index) ? "\1" : "", 1};
    case Kind::kBinary:
    case Kind::kString:
    case Kind::kJson:
    case Kind::kOverflow:
      break;
    default:
      return slot(array, 1, index, type.width);
  }
  if (!type.is_view) {
    const std::int64_t begin = count_in(array, 1, index, type.width);
    const std::int64_t end = count_in(array, 1, index + 1, type.width);
    require_within(begin, end, count_in(array, 1, array.length, type.width));
    return bytes_in(array, 2, begin, end - begin);
  }
  // A view is a size, then up to 12 bytes, or else 4 of them, a buffer's number and an offset.
  const std::string_view view = slot(array, 1, index, 16);
  const auto size = number_at<std::uint32_t>(view, 0);
  if (size <= 12) return view.substr(4, size);
  // The last buffer has the sizes of those that hold text.
  const std::int64_t buffer = number_at<std::int32_t>(view, 8);
  const std::int64_t begin = number_at<std::int32_t>(view, 12);
  require_within(buffer, buffer + 1, array.n_buffers - 3);
  require_within(begin, begin + size,
                 number_at<std::int64_t>(bytes_in(array, array.n_buffers - 1, buffer * 8, 8), 0));
  return bytes_in(array, 2 + buffer, begin, size);
}

// The object in a row's `other_fields`.
std::string_view overflow_of(const ArrowType& columns, const ArrowArray& array, std::int64_t row) {
  const auto column = std::ranges::find(columns.children, Kind::kOverflow, &ArrowType::kind);
  if (column == columns.children.end()) return "{}";
  const ArrowArray& values = *array.children[column - columns.children.begin()];
  if (is_null(*column, values, row)) return "{}";
  const std::string_view object = stored_value(*column, values, row);
  if (object.starts_with('{') && is_json(object)) return object;
  throw Error("its column other_fields has a value that is not a JSON object");
}

}  // namespace

bool is_null(const ArrowType& type, const ArrowArray& array, std::int64_t index) {
  return type.kind == Kind::kNull || (array.buffers[0] != nullptr && !bit(array, 0, index));
}

std::pair<std::int64_t, std::int64_t> list_extent(const ArrowType& type, const ArrowArray& array,
                                                  std::int64_t index) {
  if (type.kind == Kind::kFixedList) {
    const auto length = static_cast<std::int64_t>(type.width);
    return {(array.offset + index) * length, (array.offset + index + 1) * length};
  }
  const std::int64_t begin = count_in(array, 1, index, type.width);
  const std::int64_t limit = array.children[0]->length;
  const std::int64_t second =
      count_in(array, type.is_view ? 2 : 1, index + (type.is_view ? 0 : 1), type.width);
  require_within(begin, begin, limit);
  if (type.is_view) require_within(0, second, limit - begin);
  const std::int64_t end = type.is_view ? begin + second : second;
  require_within(begin, end, limit);
  return {begin, end};
}

void spell_value(const ArrowType& type, const ArrowArray& array, std::int64_t index,
                 Buffer<char>& json) {
  if (type.kind == Kind::kUnsupported) {
    throw Error("the field \"" + printable(type.name) + "\" has an Arrow type (" +
                printable(type.format) +
                ") that can't be written; name the others in --keep-fields");
  }
  if (is_null(type, array, index)) {
    json.append(std::string_view("null"));
  } else if (type.kind == Kind::kDictionary) {
    const std::int64_t entry = count_in(array, 1, index, type.width);
    require_within(entry, entry, array.dictionary->length - 1);
    spell_value(type.children[0], *array.dictionary, entry, json);
  } else if (type.kind == Kind::kStruct) {
    json.push_back('{');
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      begin_member(type.children[i].name, json);
      spell_value(type.children[i], *array.children[i], array.offset + index, json);
    }
    json.push_back('}');
  } else if (type.kind == Kind::kList || type.kind == Kind::kFixedList) {
    const auto [begin, end] = list_extent(type, array, index);
    json.push_back('[');
    for (std::int64_t i = begin; i < end; ++i) {
      if (i > begin) json.push_back(',');
      spell_value(type.children[0], *array.children[0], i, json);
    }
    json.push_back(']');
  } else {
    spell_scalar(type, stored_value(type, array, index), json);
  }
}

ArrowType with_categories(ArrowType type, const ArrowArray& array) {
  if (type.kind != Kind::kDictionary) {
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      type.children[i] = with_categories(type.children[i], *array.children[i]);
    }
  } else if ((type.flags & ArrowType::kOrdered) != 0) {
    for (std::int64_t i = 0; i < array.dictionary->length; ++i) {
      Buffer<char> json;
      spell_value(type.children[0], *array.dictionary, i, json);
      type.categories.emplace_back(as_text(json));
    }
  }
  return type;
}

void spell_row(const ArrowType& columns, const ArrowArray& array, std::int64_t index,
               const std::function<bool(std::string_view)>& is_wanted, Buffer<char>& json) {
  const std::int64_t row = array.offset + index;
  const std::string_view overflow = overflow_of(columns, array, row);
  json.push_back('{');
  for (std::size_t i = 0; i < columns.children.size(); ++i) {
    const ArrowType& column = columns.children[i];
    if (column.kind == Kind::kOverflow || !is_wanted(column.name) ||
        has_member(overflow, column.name)) {
      continue;
    }
    begin_member(column.name, json);
    spell_value(column, *array.children[i], row, json);
  }
  for (JsonItems members(overflow); members.next();) {
    append_member(members.key(), members.value(), json);
  }
  json.push_back('}');
}

}  // namespace tokenmill
