#include "unicode/decomposition.h"

#include "base/utf8.h"
#include "unicode/hangul.h"
#include "unicode/tables.h"

namespace tokenmill::unicode {
namespace {

const std::uint8_t* fill_combining_classes() {
  // Static, so that only the pages with marks are touched.
  static std::array<std::uint8_t, utf8::kCodePoints> table;
  for (const auto [code, value] : tables::kCombiningClasses) table[code] = value;
  return table.data();
}

}  // namespace

void decompose(char32_t code, Equivalence equivalence, std::u32string& out) {
  if (is_syllable(code)) {
    const char32_t number = code - kSyllables;
    out.push_back(kLeads + (number / kTrailCount / kVowelCount));
    out.push_back(kVowels + (number / kTrailCount % kVowelCount));
    if (number % kTrailCount != 0) out.push_back(kTrails + (number % kTrailCount));
  } else if (code < 0x80) {
    out += code;
  } else if (equivalence == Equivalence::kCanonical ||
             !tables::append_parts(tables::kCompatibilityDecompositions, code, out)) {
    const std::u32string_view parts = tabled_decomposition(code);
    out += parts.empty() ? std::u32string_view(&code, 1) : parts;
  }
}

std::u32string_view tabled_decomposition(char32_t code) {
  const auto& all = tables::kDecompositions;
  const auto* found = std::ranges::lower_bound(all, code, {}, &tables::Decomposition::code);
  if (found == all.end() || found->code != code) return {};
  return {found->parts.begin(), std::ranges::find(found->parts, 0)};
}

std::uint8_t combining_class(char32_t code) {
  static const std::uint8_t* const table = fill_combining_classes();
  return table[code];
}

bool marks_are_ordered(std::string_view text) {
  std::uint8_t previous = 0;
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    const std::uint8_t value = combining_class(c.code);
    if (value != 0 && value < previous) return false;
    previous = value;
    at += c.length;
  }
  return true;
}

}  // namespace tokenmill::unicode
