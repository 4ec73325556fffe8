#include "unicode/nfc.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "simd/portable.h"
#include "unicode/decomposition.h"
#include "unicode/hangul.h"
#include "unicode/tables.h"

namespace tokenmill::unicode {
namespace {

// The first byte of U+0300. Nothing before that is affected by NFC.
constexpr std::uint8_t kFirstAffectedLead = 0xCC;
constexpr std::uint8_t kMayChange = 255;

struct Lookup {
  // The combining class, or kMayChange where NFC_Quick_Check is No or Maybe.
  std::array<std::uint8_t, utf8::kCodePoints> quick_check;
};

const Lookup& fill_lookup() {
  static Lookup table;
  const auto may_change = [](char32_t first, char32_t last) {
    std::fill(&table.quick_check[first], &table.quick_check[last + 1], kMayChange);
  };
  for (const auto [code, value] : tables::kCombiningClasses) table.quick_check[code] = value;
  for (const Range range : tables::kChangedByNfc) may_change(range.first, range.last);
  for (const auto& pair : tables::kCompositions) may_change(pair.second, pair.second);
  may_change(kVowels, kVowels + kVowelCount - 1);
  may_change(kTrails + 1, kTrails + kTrailCount - 1);
  return table;
}

const Lookup& the_lookup() {
  static const Lookup& lookup = fill_lookup();
  return lookup;
}

// Hangul syllables are left whole: composing would only put them together again.
void add_decomposed(char32_t code, std::vector<NfcChar>& out) {
  const std::u32string_view parts = tabled_decomposition(code);
  if (parts.empty()) out.push_back({code, 1});
  unsigned replaced = 1;
  for (const char32_t part : parts) out.push_back({part, std::exchange(replaced, 0)});
}

// Zero if the two don't compose.
char32_t compose(char32_t first, char32_t second) {
  if (first - kLeads < kLeadCount && second - kVowels < kVowelCount) {
    return kSyllables + ((((first - kLeads) * kVowelCount) + (second - kVowels)) * kTrailCount);
  }
  if (is_syllable(first) && (first - kSyllables) % kTrailCount == 0 &&
      second - kTrails - 1 < kTrailCount - 1) {
    return first + (second - kTrails);
  }
  const auto parts = [](const tables::Composition& row) {
    return std::pair(row.first, row.second);
  };
  const std::pair wanted(first, second);
  const auto* found = std::ranges::lower_bound(tables::kCompositions, wanted, {}, parts);
  return found != tables::kCompositions.end() && parts(*found) == wanted ? found->composed : 0;
}

const char* skip_unaffected(const char* at, const char* end) {
  // Scripts that need checking come in runs.
  if (at != end && static_cast<std::uint8_t>(*at) - 0xD2U <= 0xE3 - 0xD2) return at;
  return simd::find_byte(at, end, [](simd::Bytes bytes) {
    // Most of Cyrillic, Han and Hangul has first bytes of its own.
    return (bytes >= kFirstAffectedLead) & ~simd::within(bytes, 0xD0, 0xD1) &
           ~simd::within(bytes, 0xE4, 0xE9) & ~simd::within(bytes, 0xEB, 0xED);
  });
}

}  // namespace

void nfc_chars(std::string_view text, std::vector<NfcChar>& chars) {
  const auto class_of = [](NfcChar c) { return combining_class(c.code); };
  chars.clear();
  for (std::size_t at = 0; at < text.size(); at += utf8::length(text[at])) {
    add_decomposed(utf8::decode(&text[at]).code, chars);
  }
  for (auto marks = chars.begin(); marks != chars.end();) {
    const auto end = std::ranges::find(marks + 1, chars.end(), 0, class_of);
    if (!std::ranges::is_sorted(marks, end, {}, class_of)) {
      std::ranges::stable_sort(marks, end, {}, class_of);
    }
    marks = end;
  }

  std::size_t kept = 0;
  std::size_t starter = SIZE_MAX;
  for (const NfcChar c : chars) {
    if (starter != SIZE_MAX && (kept == starter + 1 || class_of(chars[kept - 1]) < class_of(c))) {
      if (const char32_t composed = compose(chars[starter].code, c.code)) {
        chars[starter] = {composed, chars[starter].replaced + c.replaced};
        continue;
      }
    }
    if (class_of(c) == 0) starter = kept;
    chars[kept++] = c;
  }
  chars.resize(kept);
}

std::string_view to_nfc(std::string_view text, std::string& scratch) {
  const auto check = [&lookup = the_lookup()](utf8::Char c) { return lookup.quick_check[c.code]; };
  const char* const end = text.data() + text.size();
  const char* copied = text.data();
  std::vector<NfcChar> chars;
  scratch.clear();

  std::uint8_t previous = 0;
  for (const char* at = copied;;) {
    const char* const next = skip_unaffected(at, end);
    if (next == end) break;
    if (next != at) previous = 0;
    const utf8::Char c = utf8::decode(next);
    at = next + c.length;
    const std::uint8_t value = check(c);
    if (value == 0 || (value != kMayChange && value >= previous)) {
      previous = value;
      continue;
    }
    // Nothing reorders or composes across a character that checks as zero.
    const char* from = next;
    while (from != copied && check(utf8::decode(from)) != 0)
      from -= utf8::decode_before(from).length;
    while (at != end && check(utf8::decode(at)) != 0) at += utf8::length(*at);
    scratch.append(copied, from);
    nfc_chars({from, at}, chars);
    for (const NfcChar normal : chars) utf8::append(normal.code, scratch);
    copied = at;
    previous = 0;
  }
  if (copied == text.data()) return text;
  return scratch.append(copied, end);
}

}  // namespace tokenmill::unicode
