#include "formats/shards/columns.h"

#include <algorithm>

#include "formats/shards/arrow_json.h"
#include "formats/shards/arrow_scalar.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;

// Beyond these, keys are likely data, and readers of Parquet give up.
constexpr std::size_t kMostMembers = 256;
constexpr unsigned kMostDepth = 16;

bool is_number(const ArrowType& type) {
  return type.format.size() == 1 &&
         (type.kind == Kind::kSigned || type.kind == Kind::kUnsigned || type.kind == Kind::kFloat);
}

// A type for the values of both.
ArrowType common_type(const ArrowType& first, const ArrowType& second) {
  if (second.kind == Kind::kNull) return first;
  if (first.kind == Kind::kNull || first == second) return second;
  const ArrowType& left = first.plain();
  const ArrowType& right = second.plain();
  if (is_number(left) && is_number(right)) {
    const bool whole = left.kind != Kind::kFloat && right.kind != Kind::kFloat;
    return ArrowType::of(whole ? "l" : "g", first.name);
  }
  if (left.kind == Kind::kString && right.kind == Kind::kString) {
    return ArrowType::of("u", first.name);
  }
  if (left.format == right.format && left.kind != Kind::kStruct && left.children.empty()) {
    return left.kind == right.kind ? ArrowType::of(left.format, first.name)
                                   : ArrowType::json(first.name);
  }
  if (left.kind != right.kind || (left.kind != Kind::kList && left.kind != Kind::kStruct)) {
    return ArrowType::json(first.name);
  }
  ArrowType both = ArrowType::of(left.kind == Kind::kList ? "+l" : "+s", first.name);
  both.children = left.children;
  for (const ArrowType& child : right.children) {
    const std::size_t i = left.kind == Kind::kList ? 0 : both.child_named(child.name);
    if (i == both.children.size()) both.children.push_back(child);
    both.children[i] = common_type(both.children[i], child);
  }
  for (ArrowType& child : both.children) child.flags |= ArrowType::kNullable;
  return both;
}

std::string_view format_for(std::string_view value) {
  switch (value[0]) {
    case 'n':
      return "n";
    case 't':
    case 'f':
      return "b";
    case '"':
      return "u";
    case '[':
      return "+l";
    case '{':
      return "+s";
    default:
      return value.find_first_of(".eEIN") == std::string_view::npos ? "l" : "g";
  }
}

ArrowType type_of(std::string_view value, std::string_view name, unsigned depth) {
  ArrowType type = ArrowType::of(format_for(value), name);
  if (depth > kMostDepth) return ArrowType::json(name);
  if (type.kind == Kind::kList) {
    ArrowType element = ArrowType::of("n", "item");
    for (JsonItems elements(value); elements.next();) {
      element = common_type(element, type_of(elements.value(), "item", depth + 1));
    }
    type.children = {element};
  } else if (type.kind == Kind::kStruct) {
    for (JsonItems members(value); members.next() && type.children.size() <= kMostMembers;) {
      const std::string_view key = members.name();
      // The interface ends a name at a zero byte.
      if (type.child_named(key) < type.children.size() || key.find('\0') != std::string_view::npos)
        continue;
      type.children.push_back(type_of(members.value(), key, depth + 1));
    }
  } else if (Buffer<char> stored; is_number(type) && !parse_scalar(type, value, stored)) {
    return ArrowType::json(name);
  }
  return type;
}

// Keeps the type from growing with every record that has new keys.
void limit_members(ArrowType& type) {
  for (ArrowType& child : type.children) {
    if (child.children.size() > kMostMembers) child = ArrowType::json(child.name);
    limit_members(child);
  }
}

// Gives a type to what was only ever null or empty.
void fill_blanks(ArrowType& type) {
  if (type.kind == Kind::kNull) type = ArrowType::of("u", type.name);
  if (type.kind == Kind::kStruct && type.children.empty()) type = ArrowType::json(type.name);
  for (ArrowType& child : type.children) fill_blanks(child);
}

// As find_field(). A path into JSON text gives that column.
ArrowType* find_type(ArrowType& parent, std::string_view path) {
  ArrowType* found = nullptr;
  for (ArrowType& child : parent.children) {
    if (parent.kind != Kind::kStruct || !starts_path(child.name, path)) continue;
    const bool is_it = child.name.size() == path.size() || child.kind == Kind::kJson;
    ArrowType* const inner = is_it ? &child : find_type(child, path.substr(child.name.size() + 1));
    if (inner != nullptr && (found == nullptr || path.starts_with(child.name))) found = inner;
  }
  return found;
}

}  // namespace

void Columns::observe(const Batch& batch, std::size_t row) {
  if (!shape_.has_fields()) return;
  if (batch.table) {
    observe_table(with_categories(ArrowType::from(**batch.table->schema), **batch.table->array));
    return;
  }
  open_ended_ = true;
  seen_ = common_type(seen_, type_of(fields_of(batch, row, shape_), "", 0));
  limit_members(seen_);
  if (!seen_table_ && seen_.children.size() > kMostMembers) seen_.children.resize(kMostMembers);
}

void Columns::observe_table(ArrowType table) {
  const auto is_overflow = [](const ArrowType& column) { return column.kind == Kind::kOverflow; };
  if (std::erase_if(table.children, is_overflow) > 0) open_ended_ = true;
  ArrowType* const text = shape_.text_field.empty() ? nullptr : find_type(table, shape_.text_field);
  if (text != nullptr && text->plain().kind == Kind::kBinary)
    *text = ArrowType::of("u", text->name);
  if (!shape_.all_fields) {
    ArrowType kept = ArrowType::of("+s", "");
    for (const std::string& path : shape_.fields) {
      const ArrowType* const column = find_type(table, path);
      if (column == nullptr) continue;
      ArrowType& copy = kept.children.emplace_back(*column);
      if (copy.name != path) copy.flags |= ArrowType::kNullable;  // Its parent may be null.
      copy.name = path;
    }
    table = std::move(kept);
  }
  if (!seen_table_ && seen_.children.empty()) {
    seen_ = std::move(table);
  } else if (table.children != seen_.children) {
    open_ended_ = true;
    seen_ = common_type(seen_, table);
  }
  seen_table_ = true;
}

std::vector<std::string> Columns::unseen() const {
  std::vector<std::string> paths = shape_.fields;
  std::erase_if(paths, [this](const std::string& path) {
    return seen_.child_named(path) < seen_.children.size();
  });
  return paths;
}

const ArrowType& Columns::settle() {
  std::call_once(settled_, [this] { chosen_ = choose(); });
  return chosen_;
}

const ArrowType& Columns::settle(const Batch& batch, std::size_t row) {
  std::call_once(settled_, [&] {
    observe(batch, row);
    chosen_ = choose();
  });
  return chosen_;
}

void Columns::adopt(const ArrowType& settled) {
  std::call_once(settled_, [&] { chosen_ = settled; });
}

ArrowType Columns::choose() const {
  ArrowType chosen = seen_;
  chosen.flags = 0;
  std::vector<ArrowType>& columns = chosen.children;
  if (!shape_.all_fields) {
    columns.clear();
    for (const std::string& path : shape_.fields) {
      const std::size_t i = seen_.child_named(path);
      columns.push_back(i < seen_.children.size() ? seen_.children[i] : ArrowType::of("n", path));
    }
  } else if (columns.empty() && !shape_.text_field.empty()) {
    columns.push_back(ArrowType::of("u", shape_.text_field));
  }
  if (shape_.has_fields() && (open_ended_ || !seen_table_ || !unseen().empty())) {
    chosen.metadata.clear();  // It may describe columns that have changed.
    std::erase_if(columns, [](const ArrowType& column) { return column.name == kOverflowColumn; });
    for (ArrowType& column : columns) {
      fill_blanks(column);
      column.flags |= ArrowType::kNullable;
    }
    columns.push_back(ArrowType::overflow());
  }
  auto next = columns.begin();
  for (const std::string_view name : shape_.tokens.names()) {
    ArrowType tokens = ArrowType::of("+l", name);
    tokens.children = {ArrowType::of("i", "item")};
    next = columns.insert(next, tokens) + 1;
  }
  return chosen;
}

}  // namespace tokenmill
