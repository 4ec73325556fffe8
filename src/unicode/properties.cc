#include "unicode/properties.h"

#include <algorithm>

#include "base/utf8.h"
#include "simd/char_masks.h"
#include "unicode/tables.h"

namespace tokenmill::unicode {
namespace {

std::uint8_t category_classes(std::string_view name) {
  if (name.size() != 2) return 0;
  if (name == "Lu" || name == "Lt") return simd::kLetter | simd::kUpper;
  if (name == "Ll") return simd::kLetter | simd::kLower;
  switch (name[0]) {
    case 'L':
      return simd::kLetter;
    case 'M':
      return simd::kMark;
    case 'N':
      return simd::kNumber;
    case 'P':
    case 'S':
      return simd::kSymbol;
    default:
      return 0;
  }
}

const std::uint8_t* fill_char_classes() {
  // Static, so that the pages of unassigned planes are never touched.
  static std::array<std::uint8_t, utf8::kCodePoints> table;
  const auto add = [](std::span<const Range> ranges, std::uint8_t bits) {
    if (bits == 0) return;
    for (const Range range : ranges) {
      for (char32_t code = range.first; code <= range.last; ++code) table[code] |= bits;
    }
  };
  for (const auto& [name, ranges] : tables::kNamedRanges) add(ranges, category_classes(name));
  add(tables::kSpaces, simd::kSpace);
  add(std::array{Range{0x3040, 0x30FF}, Range{0x4E00, 0x9FA5}}, simd::kHanKana);
  return table.data();
}

}  // namespace

const std::uint8_t* char_classes() {
  static const std::uint8_t* const table = fill_char_classes();
  return table;
}

bool is_numeric(char32_t code) {
  return (char_classes()[code] & simd::kNumber) != 0 ||
         (code > 0xFFFF && tables::contains(tables::kNumericBeyondNumbers, code));
}

const std::uint8_t* char_classes_after_digits() {
  static const std::vector<std::uint8_t> table = [] {
    std::vector<std::uint8_t> classes(char_classes(), char_classes() + utf8::kCodePoints);
    for (const Range range : tables::kNumericBeyondNumbers) {
      for (char32_t code = range.first; code <= range.last; ++code) classes[code] = simd::kNumber;
    }
    return classes;
  }();
  return table.data();
}

bool is_word_character(char32_t code) { return tables::contains(tables::kWordCharacters, code); }

bool is_space(char32_t code) { return tables::contains(tables::kSpaces, code); }

bool is_accent(char32_t code) { return tables::contains(tables::kAccents, code); }

bool is_bert_accent(char32_t code) { return tables::contains(tables::kBertAccents, code); }

bool is_bert_control(char32_t code) { return tables::contains(tables::kBertControls, code); }

bool is_bert_ideograph(char32_t code) { return tables::contains(tables::kBertIdeographs, code); }

std::span<const Range> bert_punctuation() { return tables::kBertPunctuation; }

void append_lowercase(char32_t code, std::u32string& out) {
  if (!tables::append_parts(tables::kLowercase, code, out)) out += code;
}

std::span<const Range> spaces() { return tables::kSpaces; }

std::optional<std::vector<Range>> named_property(std::string_view name) {
  std::vector<Range> found;
  for (const auto& [known, ranges] : tables::kNamedRanges) {
    const bool in_major_category = name.size() == 1 && known.size() == 2 && known[0] == name[0];
    if (known == name || in_major_category) found.insert(found.end(), ranges.begin(), ranges.end());
  }
  if (found.empty()) return std::nullopt;
  return found;
}

}  // namespace tokenmill::unicode
