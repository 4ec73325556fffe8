#include "formats/tables/arrow_column.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <ctime>
#include <span>

#include "formats/scan.h"
#include "formats/tables/arrow_bounds.h"

namespace tokenmill {
namespace {

std::span<ArrowSchema* const> children_of(const ArrowSchema& schema) {
  return {schema.children, static_cast<std::size_t>(schema.n_children)};
}

std::string_view name_of(const ArrowSchema& column) {
  return column.name != nullptr ? column.name : "";
}

bool is_struct(const ArrowSchema& column) { return std::string_view(column.format) == "+s"; }

// Arrow only recommends aligned buffers.
template <typename T>
T element(const void* buffer, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + (index * sizeof(T)), sizeof(T));
  return value;
}

bool bit(const void* buffer, std::int64_t index) {
  return (element<std::uint8_t>(buffer, index / 8) >> (index % 8) & 1) != 0;
}

bool is_null(const ArrowArray& array, std::int64_t index) {
  return array.null_count != 0 && array.buffers[0] != nullptr && !bit(array.buffers[0], index);
}

std::int64_t integer(const void* buffer, std::int64_t index, char format) {
  switch (format) {
    case 'c':
      return element<std::int8_t>(buffer, index);
    case 'C':
      return element<std::uint8_t>(buffer, index);
    case 's':
      return element<std::int16_t>(buffer, index);
    case 'S':
      return element<std::uint16_t>(buffer, index);
    case 'i':
      return element<std::int32_t>(buffer, index);
    case 'I':
      return element<std::uint32_t>(buffer, index);
    default:
      return element<std::int64_t>(buffer, index);
  }
}

template <typename Offset>
std::string_view string_at(const ArrowArray& array, std::int64_t index) {
  const auto offset = [&array](std::int64_t i) { return element<Offset>(array.buffers[1], i); };
  const std::int64_t begin = offset(index);
  const std::int64_t end = offset(index + 1);
  require_within(begin, end, offset(array.offset + array.length));
  return {static_cast<const char*>(array.buffers[2]) + begin,
          static_cast<std::size_t>(end - begin)};
}

// A view is a size and either 12 bytes, or 4 bytes, a buffer's number and an offset. The last
// buffer has the sizes of those that hold text.
std::string_view view_at(const ArrowArray& array, std::int64_t index) {
  constexpr std::int32_t kInline = 12;
  const char* const view = static_cast<const char*>(array.buffers[1]) + (index * 16);
  const auto size = element<std::int32_t>(view, 0);
  if (size >= 0 && size <= kInline) return {view + 4, static_cast<std::size_t>(size)};
  const std::int64_t buffer = element<std::int32_t>(view, 2);
  const std::int64_t begin = element<std::int32_t>(view, 3);
  require_within(buffer, buffer + 1, array.n_buffers - 3);
  require_within(begin, begin + size,
                 element<std::int64_t>(array.buffers[array.n_buffers - 1], buffer));
  return {static_cast<const char*>(array.buffers[2 + buffer]) + begin,
          static_cast<std::size_t>(size)};
}

template <typename Number>
std::string digits(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

// In UTC. One that is beyond the calendar stays a number.
std::string spelled_time(std::time_t seconds, const char* format) {
  std::tm parts{};
  if (::gmtime_r(&seconds, &parts) == nullptr) return digits(seconds);
  std::array<char, 48> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::string spelled_timestamp(std::int64_t ticks, char unit) {
  std::int64_t second = 1;
  for (std::size_t i = std::string_view("smun").find(unit); i > 0; --i) second *= 1000;
  const std::int64_t fraction = ((ticks % second) + second) % second;
  std::string text =
      spelled_time((ticks / second) - (ticks % second < 0 ? 1 : 0), "%Y-%m-%dT%H:%M:%S");
  if (fraction != 0) text.append(".").append(digits(second + fraction), 1);
  return text;
}

std::string spelled_uuid(const std::array<std::uint8_t, 16>& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text.append({kDigits[bytes[i] >> 4], kDigits[bytes[i] & 15]});
  }
  return text;
}

void gather(const ArrowSchema& parent, const std::string& prefix, std::vector<std::string>& paths) {
  for (const ArrowSchema* column : children_of(parent)) {
    const std::string path = prefix + std::string(name_of(*column));
    is_struct(*column) ? gather(*column, path + '.', paths) : paths.push_back(path);
  }
}

}  // namespace

std::optional<ArrowColumn> ArrowColumn::find(const ArrowSchema& table, std::string_view path) {
  ArrowColumn column;
  if (path.empty() || !(column.descend(table, path, true) || column.descend(table, path, false))) {
    return std::nullopt;
  }
  return column;
}

std::vector<std::string> ArrowColumn::list(const ArrowSchema& table) {
  std::vector<std::string> paths;
  gather(table, "", paths);
  std::ranges::stable_sort(paths, std::greater{}, [&table](const std::string& path) {
    const std::optional<ArrowColumn> column = find(table, path);
    return column && column->holds_text();
  });
  return paths;
}

bool ArrowColumn::descend(const ArrowSchema& parent, std::string_view rest, bool exact) {
  for (std::int64_t i = 0; i < parent.n_children; ++i) {
    const ArrowSchema& column = *parent.children[i];
    const std::string_view name = name_of(column);
    const std::string_view start = rest.substr(0, name.size());
    if (exact ? start != name : lower_case(start) != lower_case(name)) continue;
    path_.emplace_back(name);
    children_.push_back(i);
    if (rest.size() == name.size()) {
      take_type(column);
      return true;
    }
    if (rest[name.size()] == '.' && is_struct(column) &&
        descend(column, rest.substr(name.size() + 1), exact)) {
      return true;
    }
    path_.pop_back();
    children_.pop_back();
  }
  return false;
}

void ArrowColumn::take_type(const ArrowSchema& column) {
  const ArrowSchema* const values = column.dictionary != nullptr ? column.dictionary : &column;
  if (values != &column) index_format_ = column.format[0];
  format_ = values->format;
  type_ = values->dictionary == nullptr ? type_of(format_) : Type::kOther;
}

ArrowColumn::Type ArrowColumn::type_of(std::string_view format) {
  if (format == "u" || format == "z") return Type::kString;
  if (format == "U" || format == "Z") return Type::kLargeString;
  if (format == "vu" || format == "vz") return Type::kView;
  if (format == "n") return Type::kNull;
  if (format == "b") return Type::kBoolean;
  if (format.size() == 1 && format.find_first_of("cCsSiIlL") == 0) return Type::kInteger;
  if (format == "f") return Type::kFloat;
  if (format == "g") return Type::kDouble;
  if (format == "tdD") return Type::kDate;
  if (format.starts_with("ts")) return Type::kTimestamp;
  return format == "w:16" ? Type::kUuid : Type::kOther;
}

ArrowColumn::Cell ArrowColumn::locate(const ArrowArray& table, std::int64_t row) const {
  if (type_ == Type::kNull) return {};
  Cell cell{.array = &table, .index = table.offset + row};
  for (const std::int64_t child : children_) {
    cell.array = cell.array->children[child];
    cell.index += cell.array->offset;
    if (is_null(*cell.array, cell.index)) return {};
  }
  if (index_format_ == 0) return cell;
  const ArrowArray& values = *cell.array->dictionary;
  const std::int64_t index = integer(cell.array->buffers[1], cell.index, index_format_);
  require_within(index, index, values.length - 1);
  cell = {.array = &values, .index = values.offset + index};
  return is_null(values, cell.index) ? Cell{} : cell;
}

std::string_view ArrowColumn::string_in(const Cell& cell) const {
  if (type_ == Type::kView) return view_at(*cell.array, cell.index);
  return type_ == Type::kString ? string_at<std::int32_t>(*cell.array, cell.index)
                                : string_at<std::int64_t>(*cell.array, cell.index);
}

std::string ArrowColumn::spelled(const Cell& cell) const {
  constexpr std::int64_t kDay = 86'400;
  const void* const values = cell.array->buffers[1];
  switch (type_) {
    case Type::kBoolean:
      return bit(values, cell.index) ? "true" : "false";
    case Type::kFloat:
      return digits(element<float>(values, cell.index));
    case Type::kDouble:
      return digits(element<double>(values, cell.index));
    case Type::kDate:
      return spelled_time(element<std::int32_t>(values, cell.index) * kDay, "%Y-%m-%d");
    case Type::kTimestamp:
      return spelled_timestamp(element<std::int64_t>(values, cell.index), format_[2]);
    case Type::kUuid:
      return spelled_uuid(element<std::array<std::uint8_t, 16>>(values, cell.index));
    default:
      return format_ == "L" ? digits(element<std::uint64_t>(values, cell.index))
                            : digits(integer(values, cell.index, format_[0]));
  }
}

std::optional<std::string_view> ArrowColumn::text(const ArrowArray& table, std::int64_t row) const {
  const Cell cell = locate(table, row);
  return cell.array != nullptr ? std::optional(string_in(cell)) : std::nullopt;
}

void ArrowColumn::append(const ArrowArray& table, std::int64_t row, Buffer<char>& out) const {
  const Cell cell = locate(table, row);
  if (cell.array == nullptr) return;
  holds_text() ? out.append(string_in(cell)) : out.append(spelled(cell));
}

}  // namespace tokenmill
