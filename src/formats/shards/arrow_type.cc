#include "formats/shards/arrow_type.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/bytes.h"
#include "base/checksum.h"

namespace tokenmill {
namespace {

using Kind = ArrowType::Kind;

struct Spelling {
  std::string_view format;  // What follows a colon is left out.
  Kind kind;
  std::size_t width = 0;
  int scale = 0;
  bool is_view = false;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {"n", Kind::kNull},
    {"b", Kind::kBoolean, 1},
    {"c", Kind::kSigned, 1},
    {"s", Kind::kSigned, 2},
    {"i", Kind::kSigned, 4},
    {"l", Kind::kSigned, 8},
    {"C", Kind::kUnsigned, 1},
    {"S", Kind::kUnsigned, 2},
    {"I", Kind::kUnsigned, 4},
    {"L", Kind::kUnsigned, 8},
    {"e", Kind::kFloat, 2},
    {"f", Kind::kFloat, 4},
    {"g", Kind::kFloat, 8},
    {"d", Kind::kDecimal, 16},
    {"w", Kind::kFixedBinary},
    {"z", Kind::kBinary, 4},
    {"Z", Kind::kBinary, 8},
    {"vz", Kind::kBinary, 0, 0, true},
    {"u", Kind::kString, 4},
    {"U", Kind::kString, 8},
    {"vu", Kind::kString, 0, 0, true},
    {"tdD", Kind::kDate, 4},
    {"tdm", Kind::kDate, 8},
    {"tts", Kind::kSigned, 4},
    {"ttm", Kind::kSigned, 4},
    {"ttu", Kind::kSigned, 8},
    {"ttn", Kind::kSigned, 8},
    {"tss", Kind::kTimestamp, 8, 0},
    {"tsm", Kind::kTimestamp, 8, 3},
    {"tsu", Kind::kTimestamp, 8, 6},
    {"tsn", Kind::kTimestamp, 8, 9},
    {"tDs", Kind::kSigned, 8},
    {"tDm", Kind::kSigned, 8},
    {"tDu", Kind::kSigned, 8},
    {"tDn", Kind::kSigned, 8},
    {"+l", Kind::kList, 4},
    {"+L", Kind::kList, 8},
    {"+m", Kind::kList, 4},
    {"+vl", Kind::kList, 4, 0, true},
    {"+vL", Kind::kList, 8, 0, true},
    {"+w", Kind::kFixedList},
    {"+s", Kind::kStruct},
});

// The numbers after the colon, as in "d:19,10,256".
std::array<int, 3> parameters(std::string_view format) {
  std::array<int, 3> numbers{};
  const char* const end = format.data() + format.size();
  const char* at = std::find(format.data(), end, ':');
  for (int& number : numbers) {
    if (at != end) at = std::from_chars(at + 1, end, number).ptr;
  }
  return numbers;
}

// Metadata is an int32 count of pairs, then each key and value after its int32 length.
std::string metadata_at(const char* metadata) {
  if (metadata == nullptr) return {};
  const auto number = [metadata](std::size_t at) {
    return number_at<std::uint32_t>({metadata + at, 4}, 0);
  };
  std::size_t size = 4;
  for (std::uint32_t i = 0; i < 2 * number(0); ++i) size += 4 + number(size);
  return {metadata, size};
}

std::string marked(std::string_view encoding) {
  const std::uint32_t pairs = 1;
  std::string metadata(bytes_of(&pairs));
  for (const std::string_view text : {std::string_view("tokenmill.encoding"), encoding}) {
    const auto size = static_cast<std::uint32_t>(text.size());
    metadata.append(bytes_of(&size)).append(text);
  }
  return metadata;
}

struct ExportedSchema {
  std::string format;
  std::string name;
  std::string metadata;
  std::vector<ArrowOwner<ArrowSchema>> children;
  std::vector<ArrowSchema*> pointers;
};

}  // namespace

ArrowType ArrowType::of(std::string_view format, std::string_view name) {
  ArrowType type;
  type.format = format;
  type.name = name;
  const auto* const known =
      std::ranges::find(kSpellings, format.substr(0, format.find(':')), &Spelling::format);
  if (known == kSpellings.end()) return type;
  type.kind = known->kind;
  type.width = known->width;
  type.scale = known->scale;
  type.is_view = known->is_view;
  const auto [first, second, third] = parameters(format);
  if (type.kind == Kind::kFixedBinary || type.kind == Kind::kFixedList) type.width = first;
  if (type.kind == Kind::kDecimal) {
    type.scale = second;
    if (third != 0) type.width = third / 8;
  }
  return type;
}

ArrowType ArrowType::json(std::string_view name) {
  ArrowType type = of("u", name);
  type.kind = Kind::kJson;
  type.metadata = marked("json");
  return type;
}

ArrowType ArrowType::overflow() {
  ArrowType type = of("u", kOverflowColumn);
  type.kind = Kind::kOverflow;
  type.metadata = marked(kOverflowColumn);
  return type;
}

ArrowType ArrowType::from(const ArrowSchema& schema) {
  ArrowType type = of(schema.format, schema.name != nullptr ? schema.name : "");
  type.metadata = metadata_at(schema.metadata);
  type.flags = schema.flags;
  if (type.kind == Kind::kString) {
    if (type.metadata == marked("json")) type.kind = Kind::kJson;
    if (type.metadata == marked(kOverflowColumn)) type.kind = Kind::kOverflow;
  }
  for (std::int64_t i = 0; i < schema.n_children; ++i) {
    type.children.push_back(from(*schema.children[i]));
  }
  if (schema.dictionary != nullptr) {
    type.kind = Kind::kDictionary;
    type.children = {from(*schema.dictionary)};
  }
  return type;
}

void ArrowType::export_to(ArrowSchema& schema) const {
  auto kept = std::make_unique<ExportedSchema>();
  kept->format = format;
  kept->name = name;
  kept->metadata = metadata;
  kept->children = std::vector<ArrowOwner<ArrowSchema>>(children.size());
  for (std::size_t i = 0; i < children.size(); ++i) {
    kept->pointers.push_back(kept->children[i].raw());
    children[i].export_to(*kept->pointers.back());
  }
  const bool coded = kind == Kind::kDictionary;
  schema = {.format = kept->format.c_str(),
            .name = kept->name.c_str(),
            .metadata = metadata.empty() ? nullptr : kept->metadata.data(),
            .flags = flags,
            .n_children = coded ? 0 : static_cast<std::int64_t>(children.size()),
            .children = kept->pointers.data(),
            .dictionary = coded ? kept->pointers[0] : nullptr,
            .release =
                [](ArrowSchema* self) {
                  delete static_cast<ExportedSchema*>(self->private_data);
                  self->release = nullptr;
                },
            .private_data = kept.release()};
}

std::string ArrowType::checksum() const {
  std::string all = format + '\0' + name + '\0' + std::to_string(flags) + metadata;
  for (const ArrowType& child : children) all += child.checksum();
  for (const std::string& category : categories) all += category + ',';
  return Checksum::of(all);
}

std::size_t ArrowType::child_named(std::string_view wanted, std::size_t likely) const {
  if (likely < children.size() && children[likely].name == wanted) return likely;
  return std::ranges::find(children, wanted, &ArrowType::name) - children.begin();
}

}  // namespace tokenmill
