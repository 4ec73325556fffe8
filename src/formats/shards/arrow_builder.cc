#include "formats/shards/arrow_builder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "base/batch.h"
#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/arrow_scalar.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;

bool is_list(Kind kind) { return kind == Kind::kList || kind == Kind::kFixedList; }

bool is_bytes(Kind kind) {
  return kind == Kind::kBinary || kind == Kind::kString || kind == Kind::kJson ||
         kind == Kind::kOverflow;
}

void append_zeros(std::size_t count, Buffer<char>& out) {
  std::fill_n(out.room_for(count), count, 0);
  out.resize(out.size() + count);
}

Buffer<char> bitmap(std::span<const char> flags) {
  Buffer<char> bits;
  append_zeros((flags.size() + 7) / 8, bits);
  for (std::size_t i = 0; i < flags.size(); ++i) bits[i / 8] |= flags[i] << (i % 8);
  return bits;
}

Buffer<char> narrowed(std::span<const std::uint64_t> numbers, std::size_t width) {
  Buffer<char> bytes;
  for (const std::uint64_t number : numbers) bytes.append(bytes_of(&number).substr(0, width));
  return bytes;
}

// Into one buffer of data, number 0.
Buffer<char> views(std::string_view data, std::span<const std::uint64_t> offsets) {
  Buffer<char> bytes;
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    const auto size = static_cast<std::uint32_t>(offsets[i + 1] - offsets[i]);
    const bool is_inline = size <= 12;
    std::array<std::uint32_t, 4> view{size, 0, 0,
                                      is_inline ? 0 : static_cast<std::uint32_t>(offsets[i])};
    data.copy(reinterpret_cast<char*>(&view[1]), is_inline ? size : 4, offsets[i]);
    bytes.append(bytes_of(&view));
  }
  return bytes;
}

struct ExportedArray {
  std::vector<Buffer<char>> buffers;
  std::vector<ArrowOwner<ArrowArray>> children;
  std::vector<const void*> buffer_pointers;
  std::vector<ArrowArray*> child_pointers;
};

}  // namespace

ArrowBuilder::ArrowBuilder(const ArrowType& type) : type_(&type) {
  children_.reserve(type.children.size());
  for (const ArrowType& child : type.children) children_.emplace_back(child);
  for (const std::string& category : type.categories) {
    if (children_[0].append(category)) codes_.emplace(category, children_[0].size() - 1);
  }
}

bool ArrowBuilder::append(std::string_view json) {
  if (json == "null") {
    if ((type_->flags & ArrowType::kNullable) == 0) return false;
    append_nothing();
    return true;
  }
  const bool held = append_parts(json);
  held ? end_value(true) : truncate(size());
  return held;
}

bool ArrowBuilder::append_parts(std::string_view json) {
  if (type_->kind == Kind::kDictionary) return append_code(json);
  if (is_list(type_->kind)) {
    if (!json.starts_with('[')) return false;
    for (JsonItems elements(json); elements.next();) {
      if (!children_[0].append(elements.value())) return false;
    }
    return type_->kind == Kind::kList || children_[0].size() - offsets_.back() == type_->width;
  }
  if (type_->kind != Kind::kStruct) return parse_scalar(*type_, json, data_);
  if (!json.starts_with('{')) return false;
  std::size_t next = 0;
  for (JsonItems members(json); members.next(); ++next) {
    next = type_->child_named(members.name(), next);
    if (!append_to_child(next, members.value())) return false;
  }
  return std::ranges::all_of(children_, [this](ArrowBuilder& child) {
    return child.size() > size() || child.append("null");
  });
}

bool ArrowBuilder::append_code(std::string_view json) {
  auto known = codes_.find(json);
  if (known == codes_.end()) {
    if (children_[0].size() == most_codes() || !children_[0].append(json)) return false;
    known = codes_.emplace(json, children_[0].size() - 1).first;
  }
  data_.append(bytes_of(&known->second).substr(0, type_->width));
  return true;
}

bool ArrowBuilder::append_to_child(std::size_t child, std::string_view json) {
  return child < children_.size() && children_[child].size() == size() &&
         children_[child].append(json);
}

void ArrowBuilder::append_row(TokenLists tokens, std::string_view object) {
  std::size_t next = 0;
  for (const TokenList& list : tokens) {
    ArrowBuilder& ids = children_[next].children_[0];
    ids.data_.append(bytes_of(list.values.data(), list.values.size()));
    ids.valid_.resize(ids.size() + list.values.size(), 1);
    children_[next++].end_value(true);
  }
  const bool has_overflow = type_->children.back().kind == Kind::kOverflow;
  thread_local Buffer<char> overflow;
  overflow.clear();
  overflow.push_back('{');
  for (JsonItems members(object); members.next(); ++next) {
    next = type_->child_named(members.name(), next);
    const bool is_reserved = has_overflow && next + 1 == children_.size();
    if (!is_reserved && append_to_child(next, members.value())) continue;
    // Taking the column's place sends a repeated key after this one, where the last counts.
    if (!is_reserved && next < children_.size() && children_[next].size() == size()) {
      children_[next].append_nothing();
    }
    if (!has_overflow) {
      throw Error("the field " + printable(members.key()) +
                  " has a value that its column can't hold; use --format jsonl");
    }
    append_member(members.key(), members.value(), overflow);
  }
  overflow.push_back('}');
  if (overflow.size() > 2) children_.back().append(as_text(overflow));
  for (ArrowBuilder& child : children_) {
    if (child.size() == size()) child.append_nothing();
  }
  end_value(true);
}

void ArrowBuilder::append_nothing() {
  const Kind kind = type_->kind;
  if (kind == Kind::kStruct) {
    for (ArrowBuilder& child : children_) child.append_nothing();
  } else if (kind == Kind::kFixedList) {
    for (std::size_t i = 0; i < type_->width; ++i) children_[0].append_nothing();
  } else if (kind != Kind::kList && !is_bytes(kind)) {
    append_zeros(type_->width, data_);
  }
  const bool can_be_zero = kind != Kind::kNull && (kind != Kind::kDictionary || !codes_.empty());
  end_value((type_->flags & ArrowType::kNullable) == 0 && can_be_zero);
}

void ArrowBuilder::end_value(bool valid) {
  valid_.push_back(valid ? 1 : 0);
  offsets_.push_back(is_list(type_->kind) ? children_[0].size() : data_.size());
}

void ArrowBuilder::truncate(std::size_t size) {
  valid_.resize(size);
  offsets_.resize(size + 1);
  if (type_->kind == Kind::kStruct) {
    for (ArrowBuilder& child : children_) child.truncate(size);
  } else if (is_list(type_->kind)) {
    children_[0].truncate(offsets_.back());
  } else {
    data_.resize(offsets_.back());
  }
}

std::uint64_t ArrowBuilder::most_codes() const {
  const bool is_signed = ArrowType::of(type_->format, "").kind == Kind::kSigned;
  return std::uint64_t{1} << std::min<std::size_t>(31, (8 * type_->width) - (is_signed ? 1 : 0));
}

bool ArrowBuilder::is_crowded() const {
  if (type_->kind == Kind::kDictionary && codes_.size() > type_->categories.size()) {
    return codes_.size() + 1 >= most_codes();
  }
  return std::ranges::any_of(children_, &ArrowBuilder::is_crowded);
}

std::vector<Buffer<char>> ArrowBuilder::take_buffers() {
  const Kind kind = type_->kind;
  const std::size_t width = type_->width;
  std::vector<Buffer<char>> buffers;
  if (kind == Kind::kNull) return buffers;
  buffers.push_back(std::ranges::count(valid_, 0) == 0 ? Buffer<char>() : bitmap(valid_));
  if (kind == Kind::kStruct || kind == Kind::kFixedList) return buffers;
  if (kind == Kind::kBoolean) {
    buffers.push_back(bitmap(data_));
  } else if (kind == Kind::kList) {
    buffers.push_back(narrowed(offsets_, width));
    if (type_->is_view) {
      for (std::size_t i = 0; i < size(); ++i) offsets_[i] = offsets_[i + 1] - offsets_[i];
      buffers.push_back(narrowed(offsets_, width));
    }
  } else {
    if (is_bytes(kind)) {
      buffers.push_back(type_->is_view ? views(as_text(data_), offsets_)
                                       : narrowed(offsets_, width));
    }
    data_.room_for(1);  // So that even an empty one has an address.
    buffers.push_back(std::move(data_));
    if (type_->is_view) buffers.push_back(narrowed({&offsets_.back(), 1}, 8));
  }
  return buffers;
}

void ArrowBuilder::export_to(ArrowArray& array) && {
  auto kept = std::make_unique<ExportedArray>();
  kept->buffers = take_buffers();
  kept->children = std::vector<ArrowOwner<ArrowArray>>(children_.size());
  for (const Buffer<char>& buffer : kept->buffers) kept->buffer_pointers.push_back(buffer.data());
  for (std::size_t i = 0; i < children_.size(); ++i) {
    kept->child_pointers.push_back(kept->children[i].raw());
    std::move(children_[i]).export_to(*kept->child_pointers.back());
  }
  const bool coded = type_->kind == Kind::kDictionary;
  array = {.length = static_cast<std::int64_t>(size()),
           .null_count = std::ranges::count(valid_, 0),
           .offset = 0,
           .n_buffers = static_cast<std::int64_t>(kept->buffers.size()),
           .n_children = coded ? 0 : static_cast<std::int64_t>(children_.size()),
           .buffers = kept->buffer_pointers.data(),
           .children = kept->child_pointers.data(),
           .dictionary = coded ? kept->child_pointers[0] : nullptr,
           .release =
               [](ArrowArray* self) {
                 delete static_cast<ExportedArray*>(self->private_data);
                 self->release = nullptr;
               },
           .private_data = kept.release()};
}

}  // namespace tokenmill
