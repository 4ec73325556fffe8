#include "tokenizer/normalize/precompiled.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/utf8.h"
#include "unicode/graphemes.h"

namespace tokenmill {
namespace {

constexpr std::size_t kShortGrapheme = 6;
constexpr std::uint8_t kAlways = 5;
constexpr char32_t kTabled = 0x10000;

// How many of eight bytes are from 0x20 to 0x7E before the first that is not.
unsigned leading_printable(const char* at) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  return std::countr_zero((bytes | (bytes - (0x20 * kEach)) | (bytes + kEach)) & (0x80 * kEach)) /
         8;
}

}  // namespace

Precompiled::Precompiled(Charsmap charsmap) : charsmap_(std::move(charsmap)), stops_(kTabled) {
  for (const unicode::Range range : unicode::grapheme_suffixes()) {
    for (char32_t code = range.first; code <= range.last && code < kTabled; ++code) {
      stops_[code] = kShortGrapheme - (code < 0x800 ? 2 : 3);
    }
  }
  for (const unicode::Range range : unicode::grapheme_prefixes()) {
    for (char32_t code = range.first; code <= range.last && code < kTabled; ++code) {
      stops_[code] = kAlways;
    }
  }
  stops_['\n'] = kAlways;  // It joins \r.
  for (char32_t code = 0; code < kTabled; ++code) {
    std::array<char, 4> bytes{};
    if (charsmap_.find({bytes.data(), utf8::encode(code, bytes.data())})) stops_[code] = kAlways;
  }
  skips_printable_ascii_ = *std::max_element(&stops_[0x20], &stops_[0x7F]) == 0;
}

std::size_t Precompiled::next_stop(std::string_view text, std::size_t from) const {
  unsigned previous_length = 0;
  while (from < text.size()) {
    const utf8::Char c = utf8::decode(&text[from]);
    if (c.code >= kTabled || previous_length < stops_[c.code]) break;
    from += c.length;
    previous_length = c.length;
    if (c.length != 1 || !skips_printable_ascii_) continue;
    while (text.size() - from >= 8) {
      const unsigned count = leading_printable(&text[from]);
      if (count < 8) {
        from += count;
        break;
      }
      from += 8;
    }
  }
  return from;
}

std::optional<Precompiled::Change> Precompiled::change_of(std::string_view old) const {
  const auto text = charsmap_.find(old);
  return text ? std::optional(Change{old, *text}) : std::nullopt;
}

// For a short grapheme of several characters, if one begins there.
std::optional<Precompiled::Change> Precompiled::change_of_cluster(std::string_view text,
                                                                  std::size_t begin) const {
  std::size_t end = begin + utf8::length(text[begin]);
  if (unicode::starts_grapheme(text, end)) return std::nullopt;
  do {
    end += utf8::length(text[end]);
    if (end - begin >= kShortGrapheme) return std::nullopt;
  } while (!unicode::starts_grapheme(text, end));
  if (!unicode::starts_grapheme(text, begin)) return std::nullopt;
  return change_of(text.substr(begin, end - begin));
}

// In a short grapheme of several characters, the first or the second is a stop.
void Precompiled::apply(Rewriter& out) const {
  const std::string_view text = out.input();
  const char* written = text.data();
  for (std::size_t from = 0;;) {
    const std::size_t at = next_stop(text, from);
    if (at == text.size()) break;
    const std::string_view character = text.substr(at, utf8::length(text[at]));
    std::optional<Change> change;
    if (at != from) change = change_of_cluster(text, at - utf8::decode_before(&text[at]).length);
    if (!change) change = change_of_cluster(text, at);
    if (!change) change = change_of(character);
    from = at + character.size();
    if (!change) continue;
    out.put({written, change->old.data()});
    out.exchange_as_precompiled(change->old, change->text);
    written = change->old.data() + change->old.size();
    from = written - text.data();
  }
  out.put({written, text.data() + text.size()});
}

}  // namespace tokenmill
