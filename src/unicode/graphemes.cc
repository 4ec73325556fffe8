#include "unicode/graphemes.h"

#include "base/utf8.h"
#include "unicode/hangul.h"
#include "unicode/tables.h"

namespace tokenmill::unicode {
namespace {

constexpr char32_t kZeroWidthJoiner = 0x200D;

enum Class : std::uint16_t {
  kControl = 1 << 0,
  kSuffix = 1 << 1,
  kPrefix = 1 << 2,
  kPictograph = 1 << 3,
  kPictographExtender = 1 << 4,
  kConsonant = 1 << 5,
  kLinker = 1 << 6,
  kConjunctExtender = 1 << 7,
  kLead = 1 << 8,
  kVowel = 1 << 9,
  kTrail = 1 << 10,
  kOpenSyllable = 1 << 11,
  kClosedSyllable = 1 << 12,
};

const std::uint16_t* fill_classes() {
  // Static, so that the pages of unassigned planes are never touched.
  static std::array<std::uint16_t, utf8::kCodePoints> table;
  const auto add = [](std::span<const Range> ranges, Class bit) {
    for (const Range range : ranges) {
      for (char32_t code = range.first; code <= range.last; ++code) table[code] |= bit;
    }
  };
  add(tables::kGraphemeControls, kControl);
  add(tables::kGraphemeJoining, kSuffix);
  add(tables::kGraphemePrefixes, kPrefix);
  add(tables::kGraphemePictographs, kPictograph);
  add(tables::kGraphemePictographExtenders, kPictographExtender);
  add(tables::kGraphemeConsonants, kConsonant);
  add(tables::kGraphemeLinkers, kLinker);
  add(tables::kGraphemeConjunctExtenders, kConjunctExtender);
  add(tables::kGraphemeLeads, kLead);
  add(tables::kGraphemeVowels, kVowel);
  add(tables::kGraphemeTrails, kTrail);
  for (char32_t number = 0; number < kSyllableCount; ++number) {
    table[kSyllables + number] = number % kTrailCount == 0 ? kOpenSyllable : kClosedSyllable;
  }
  return table.data();
}

unsigned class_of(char32_t code) {
  static const std::uint16_t* const table = fill_classes();
  return table[code];
}

// The classes that a Hangul letter of class `before` takes after it.
unsigned continuing_syllable(unsigned before) {
  if ((before & kLead) != 0) return kLead | kVowel | kOpenSyllable | kClosedSyllable;
  if ((before & (kVowel | kOpenSyllable)) != 0) return kVowel | kTrail;
  return (before & (kTrail | kClosedSyllable)) != 0 ? kTrail : 0;
}

// Whether `text` ends in a `base` and a run of `extenders`, which together have all of `needed`.
bool ends_in_run(std::string_view text, Class base, Class extenders, unsigned needed) {
  while (!text.empty()) {
    const utf8::Char last = utf8::decode_before(text.data() + text.size());
    const unsigned bits = class_of(last.code);
    if ((bits & extenders) == 0) return (bits & base) != 0 && needed == 0;
    needed &= ~bits;
    text.remove_suffix(last.length);
  }
  return false;
}

}  // namespace

bool starts_grapheme(std::string_view text, std::size_t at) {
  if (at == 0 || at == text.size()) return true;
  const utf8::Char previous = utf8::decode_before(&text[at]);
  const char32_t code = utf8::decode(&text[at]).code;
  const unsigned before = class_of(previous.code);
  const unsigned here = class_of(code);
  if (((before | here) & kControl) != 0) return previous.code != '\r' || code != '\n';
  if ((before & kPrefix) != 0 || (here & (kSuffix | continuing_syllable(before))) != 0) {
    return false;
  }
  if ((here & kConsonant) != 0) {
    return !ends_in_run(text.substr(0, at), kConsonant, kConjunctExtender, kLinker);
  }
  return (here & kPictograph) == 0 || previous.code != kZeroWidthJoiner ||
         !ends_in_run(text.substr(0, at - previous.length), kPictograph, kPictographExtender, 0);
}

std::span<const Range> grapheme_suffixes() { return tables::kGraphemeJoining; }
std::span<const Range> grapheme_prefixes() { return tables::kGraphemePrefixes; }

}  // namespace tokenmill::unicode
