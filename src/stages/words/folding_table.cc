#include "stages/words/folding_table.h"

#include <algorithm>

#include "stages/words/unicode_data.h"

namespace tokenmill {
namespace {

using Kind = Folding::Kind;

Script script_of(char32_t code) {
  if (is_in(code, {{0x3005, 0x3007},
                   {0x3400, 0x9FFF},
                   {0xA000, 0xA48F},  // Yi
                   {0xF900, 0xFAFF},
                   {0x20000, 0x3FFFF}})) {
    return Script::kHan;
  }
  // With Bopomofo.
  if (is_in(code, {{0x3040, 0x312F}, {0x31F0, 0x31FF}})) return Script::kKana;
  // Thai and Lao, Myanmar, Khmer, the Tai scripts, Balinese, Javanese, and Tai Viet. Tibetan needs
  // no entry: punctuation separates its syllables.
  if (is_in(code, {{0x0E00, 0x0EFF},
                   {0x1000, 0x109F},
                   {0x1780, 0x17FF},
                   {0x1950, 0x19DF},
                   {0x1A20, 0x1AAF},
                   {0x1B00, 0x1B7F},
                   {0xA980, 0xA9FF},
                   {0xAA60, 0xAADF}})) {
    return Script::kSouthEastAsian;
  }
  return Script::kSpaced;
}

// Accents, and the vowel points of Hebrew, Arabic and Syriac. Other marks, such as Indic vowel
// signs, are as much part of the spelling as letters.
bool is_optional_mark(char32_t code) {
  return category_of(code)[0] == 'M' && is_in(code, {{0x0300, 0x074F},
                                                     {0x0898, 0x08FF},
                                                     {0x1AB0, 0x1AFF},
                                                     {0x1DC0, 0x1DFF},
                                                     {0x20D0, 0x20FF},
                                                     {0xFE20, 0xFE2F}});
}

bool separates(char32_t code) {
  const std::string_view category = category_of(code);
  return category[0] == 'P' || category[0] == 'S' || category[0] == 'Z' || category == "Cc" ||
         code == kZeroWidthSpace;
}

bool vanishes(char32_t code) {
  constexpr char32_t kTatweel = 0x0640;  // Only stretches an Arabic word.
  return is_invisible(code) || code == kTatweel || is_optional_mark(code);
}

// Case-folded and decomposed. Letters lose their presentation forms too: ligatures, full width.
std::u32string decomposed(char32_t code) {
  const int compatible = category_of(code)[0] == 'L' ? UTF8PROC_COMPAT : 0;
  std::u32string parts;
  each_decomposed(code, UTF8PROC_CASEFOLD | compatible, [&parts](char32_t part) { parts += part; });
  return parts;
}

struct Folded {
  std::string bytes;
  Kind kind = Kind::kPlain;
};

Folded fold_parts(const std::u32string& parts) {
  Folded folded;
  std::string& bytes = folded.bytes;
  for (const char32_t part : parts) {
    const Script script = script_of(part);
    if (separates(part)) {
      bytes += '\0';
    } else if (vanishes(part)) {
      continue;
    } else if (script == Script::kSpaced) {
      utf8::append(part, bytes);
    } else {
      const bool is_mark = category_of(part)[0] == 'M';
      if (bytes.empty()) folded.kind = is_mark ? Kind::kPartMark : Kind::kPart;
      if (!is_mark) {
        bytes += {'\0', static_cast<char>(script)};
      } else if (bytes.ends_with('\0')) {
        bytes.pop_back();
      }
      utf8::append(part, bytes);
      bytes += '\0';
    }
  }
  return folded;
}

Folding folding_of(char32_t code) {
  Folding folding;
  if (category_of(code) == "Nd") {
    folding.kind = Kind::kDigit;
    return folding;
  }

  Folded folded = fold_parts(decomposed(code));
  // A few ligatures stand for whole phrases.
  if (folded.bytes.size() > folding.bytes.size()) folded = fold_parts({code});
  std::ranges::copy(folded.bytes, folding.bytes.begin());
  folding.size = static_cast<std::uint8_t>(folded.bytes.size());
  folding.kind = folded.kind;
  return folding;
}

}  // namespace

const Folding& FoldingTable::fill(char32_t code) {
  std::unique_ptr<Page>& page = pages_[code / kPageSize];
  if (!page) page = std::make_unique<Page>();
  return (*page)[code % kPageSize] = folding_of(code);
}

std::string folding_library() { return std::string("utf8proc ") + utf8proc_version(); }

}  // namespace tokenmill
