#include "stages/normalize/reshaper.h"

#include <utf8proc.h>

#include "base/utf8.h"

namespace tokenmill {
namespace {

constexpr char32_t kTableSize = 0x10000;

utf8proc_category_t category(char32_t code) {
  return utf8proc_category(static_cast<std::int32_t>(code));
}

bool is_space(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= 0x1F) || code == 0x85 ||
         (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
}

// Unicode's Case_Ignorable and, among the rest, Cased. utf8proc has neither property.
bool is_case_ignorable(char32_t code) {
  constexpr std::u32string_view kInsideWords =
      U"'.:\u00B7\u0387\u055F\u05F4\u2018\u2019\u2024\u2027\uFE13\uFE52\uFE55\uFF07\uFF0E\uFF1A";
  const utf8proc_category_t kind = category(code);
  return kind == UTF8PROC_CATEGORY_MN || kind == UTF8PROC_CATEGORY_ME ||
         kind == UTF8PROC_CATEGORY_CF || kind == UTF8PROC_CATEGORY_LM ||
         kind == UTF8PROC_CATEGORY_SK || kInsideWords.find(code) != std::u32string_view::npos;
}

bool is_cased(char32_t code) {
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  const utf8proc_category_t kind = category(code);
  return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LT) || code == U'ª' ||
         code == U'º' || within(0x2160, 0x217F) || within(0x24B6, 0x24E9) ||
         within(0x1F130, 0x1F149) || within(0x1F150, 0x1F169) || within(0x1F170, 0x1F189);
}

// Whether the character at `at` has a cased one before it and none after.
bool ends_word(std::string_view text, const char* at) {
  const char* const end = text.data() + text.size();
  for (const char* next = at + utf8::length(*at); next != end; next += utf8::length(*next)) {
    const char32_t code = utf8::decode(next).code;
    if (is_case_ignorable(code)) continue;
    if (is_cased(code)) return false;
    break;
  }
  while (at != text.data()) {
    const utf8::Char before = utf8::decode_before(at);
    if (!is_case_ignorable(before.code)) return is_cased(before.code);
    at -= before.length;
  }
  return false;
}

}  // namespace

Reshaper::Reshaper(Steps steps) : steps_(steps), fates_(kTableSize) {
  for (char32_t code = 0; code < kTableSize; ++code) {
    const bool space = steps.space && is_space(code);
    fates_[code] = {.becomes = static_cast<char16_t>(space ? U' ' : lowered(code)),
                    .stays = static_cast<std::uint8_t>(!removes(code)),
                    .space = static_cast<std::uint8_t>(space)};
  }
}

// All of ASCII's symbols count as punctuation, as in C and Python.
bool Reshaper::removes(char32_t code) const {
  const auto last = code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO;
  return steps_.punct && category(code) >= UTF8PROC_CATEGORY_PC && category(code) <= last;
}

char32_t Reshaper::lowered(char32_t code) const {
  return steps_.lower ? utf8proc_tolower(static_cast<std::int32_t>(code)) : code;
}

void Reshaper::append(std::string_view valid_utf8, Buffer<char>& out) const {
  // At worst two bytes become three. Each character is written before it is known to stay.
  char* const start = out.room_for(valid_utf8.size() + valid_utf8.size() / 2 + 4);
  char* to = start;
  const Fate* const fates = fates_.data();
  const char* at = valid_utf8.data();
  const char* const end = at + valid_utf8.size();
  unsigned after_space = 1;
  // With no branches, since spaces and punctuation come at random.
  const auto stays = [&after_space](const Fate& fate) {
    const unsigned result = fate.stays & ~(fate.space & after_space);
    after_space = fate.space | (after_space & ~fate.stays);
    return result;
  };
  while (at != end) {
    if (utf8::is_ascii(*at)) [[likely]] {
      const Fate fate = fates[static_cast<std::uint8_t>(*at++)];
      *to = static_cast<char>(fate.becomes);
      to += stays(fate);
      continue;
    }
    const auto [code, length] = utf8::decode(at);
    if (code >= kTableSize) {
      if (!removes(code)) {
        to = utf8::encode(lowered(code), to);
        after_space = 0;
      }
    } else if (stays(fates[code]) != 0) {
      const bool final_sigma = code == U'Σ' && steps_.lower && ends_word(valid_utf8, at);
      to = utf8::encode(final_sigma ? u'ς' : fates[code].becomes, to);
      if (code == U'İ' && steps_.lower) to = utf8::encode(U'\u0307', to);
    }
    at += length;
  }
  out.set_end(to != start && after_space != 0 ? to - 1 : to);
}

}  // namespace tokenmill
