#include <array>

#include "base/utf8.h"
#include "stages/pii/finders.h"

namespace tokenmill::pii {
namespace {

// As in logo@2x.png. None is a top-level domain.
constexpr auto kImageTypes =
    std::to_array<std::string_view>({"avif", "gif", "jpeg", "jpg", "png", "svg", "webp"});

// Latin, Greek and Cyrillic, with their accents. In a script with no spaces, the sentence around
// an address would pass for a part of it.
bool is_alphabetic(char32_t code) {
  if (code < 0x80) return is_letter(static_cast<char>(code));
  return (code >= 0xC0 && code < 0x250 && code != U'×' && code != U'÷') ||
         (code >= 0x300 && code < 0x530) || (code >= 0x1E00 && code < 0x1F00);
}

bool is_in_label(char32_t code) {
  return is_alphabetic(code) || (code >= '0' && code <= '9') || code == '-';
}

// The standard also allows / ? = & and more, which in real text belong to a URL around it.
bool is_in_name(char32_t code) {
  return is_in_label(code) || code == '.' || code == '_' || code == '%' || code == '+' ||
         code == '\'';
}

std::size_t skip(std::string_view text, std::size_t at, bool (*belongs)(char32_t)) {
  while (at < text.size() && belongs(utf8::decode(&text[at]).code)) at += utf8::length(text[at]);
  return at;
}

// Where the name before the @ at `sign` starts.
std::size_t name_start(std::string_view text, std::size_t from, std::size_t sign) {
  std::size_t at = sign;
  while (at > from) {
    const utf8::Char before = utf8::decode_before(&text[at]);
    const bool ellipsis = before.code == '.' && text[at] == '.' && at + 1 < sign;
    if (!is_in_name(before.code) || ellipsis) break;
    at -= before.length;
  }
  return text.find_first_not_of(".'-+%", at);
}

// Where the domain that starts at `start` ends, or 0 if there is none.
std::size_t domain_end(std::string_view text, std::size_t start) {
  std::size_t at = skip(text, start, is_in_label);
  if (at == start) return 0;
  const bool numbered = std::ranges::all_of(text.substr(start, at - start), is_digit);
  if (numbered && at + 1 < text.size() && is_digit(text[at + 1])) return 0;  // react@18.2.0-rc.next
  std::string_view top;
  while (at < text.size() && text[at] == '.') {
    const std::size_t label = at + 1;
    at = skip(text, label, is_in_label);
    if (at == label) break;
    const bool punycode = text.substr(label).starts_with("xn--");
    const std::size_t end = punycode ? at : skip(text, label, is_alphabetic);
    if (end > label + utf8::length(text[label])) top = text.substr(label, end - label);
  }
  if (top.empty() || is_among(top, kImageTypes)) return 0;
  return static_cast<std::size_t>(top.data() - text.data()) + top.size();
}

}  // namespace

std::optional<Match> find_email(std::string_view text, std::size_t from) {
  for (std::size_t sign = text.find('@', from); sign != std::string_view::npos;
       sign = text.find('@', sign + 1)) {
    const std::size_t end = domain_end(text, sign + 1);
    if (end == 0) continue;
    const std::size_t begin = name_start(text, from, sign);
    if (begin < sign) return Match{begin, end, "email@example.com"};
  }
  return std::nullopt;
}

}  // namespace tokenmill::pii
