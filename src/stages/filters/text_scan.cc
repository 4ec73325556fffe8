#include "stages/filters/text_scan.h"

#include "stages/filters/byte_vector.h"
#include "stages/filters/characters.h"

namespace tokenmill::filters {
namespace {

std::string_view stripped_left(std::string_view text, const Traits& traits) {
  while (!text.empty() && (traits.at(text.data()) & kSpace) != 0) {
    text.remove_prefix(utf8::length(text.front()));
  }
  return text;
}

// The first character with the trait, or the text's size.
// `may_be` passes the first byte of each such character, and no byte but first ones.
template <typename Test>
std::size_t find_trait(std::string_view text, Trait trait, Test may_be) {
  const Traits& traits = Traits::table();
  std::size_t at = find_where(text, 0, may_be);
  while (at < text.size() && (traits.at(&text[at]) & trait) == 0) {
    at = find_where(text, at + 1, may_be);
  }
  return at;
}

}  // namespace

std::size_t count_chars(std::string_view text) {
  return count_where(text, [](const char* at) { return (load(at) & 0xC0) != 0x80; });
}

std::size_t count_byte(std::string_view text, char byte) {
  return count_where(
      text, [byte](const char* at) { return load(at) == static_cast<std::uint8_t>(byte); });
}

std::string_view stripped(std::string_view text) {
  const Traits& traits = Traits::table();
  text = stripped_left(text, traits);
  while (!text.empty()) {
    const utf8::Char last = utf8::decode_before(text.data() + text.size());
    if ((traits(last.code) & kSpace) == 0) break;
    text.remove_suffix(last.length);
  }
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = find_trait(text, kLineBreak, [](const char* at) {
    const Bytes first = load(at);
    return (first < 0x20) | (first == 0xC2) | ((first == 0xE2) & ((load(at + 2) & 0xFE) == 0xA8));
  });
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end);
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : utf8::length(text.front()));
  return line;
}

std::string_view take_chunk(std::string_view& text) {
  text = stripped_left(text, Traits::table());
  const std::string_view chunk =
      text.substr(0, find_trait(text, kSpace, [](const char* at) {
                    const Bytes first = load(at);
                    return (first <= 0x20) | (first == 0xC2) | (first - 0xE1 < 3);
                  }));
  text.remove_prefix(chunk.size());
  return chunk;
}

std::size_t count_chunks(std::string_view text, double enough) {
  std::size_t count = 0;
  while (static_cast<double>(count) < enough && !take_chunk(text).empty()) ++count;
  return count;
}

Script script_of(std::string_view text) {
  const std::size_t long_chars = count_where(text, [](const char* at) { return load(at) >= 0xE0; });
  if (long_chars * 4 <= text.size() / 4) return Script::kSpaced;
  const Traits& traits = Traits::table();
  std::size_t han_kana = 0;
  std::size_t thai_like = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, length] = utf8::decode(&text[at]);
    han_kana += (traits(code) & kHanKana) != 0 ? length : 0;
    thai_like += (traits(code) & kThaiLike) != 0 ? length : 0;
    at += length;
  }
  if (han_kana + thai_like <= text.size() / 4) return Script::kSpaced;
  return han_kana >= thai_like ? Script::kHanKana : Script::kThaiLike;
}

}  // namespace tokenmill::filters
