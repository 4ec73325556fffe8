#include "stages/filters/word_edges.h"

#include <algorithm>

namespace tokenmill::filters {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr unsigned kAnyCase = kLower | kUpper;

constexpr bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
constexpr bool is_dash(char32_t code) { return code == U'–' || code == U'—'; }
bool among(std::u32string_view codes, char32_t code) { return codes.find(code) != kNone; }

std::size_t leading_dots(std::string_view text) {
  return std::min(text.find_first_not_of('.'), text.size());
}

// What follows the number in 10km, 5% or 20€.
std::size_t trailing_unit(std::string_view chunk, const Traits& traits) {
  static constexpr std::string_view kUnits[] = {
      "%",  "+",  "nm", "mm", "cm", "m",  "km",  "m²",   "km²", "m³", "in", "ft", "yd", "ha",
      "mg", "g",  "kg", "t",  "oz", "lb", "mph", "km/h", "m/s", "K",  "M",  "G",  "T",  "kb",
      "KB", "mb", "MB", "gb", "GB", "TB", "мм",  "см",   "м",   "км", "г",  "кг"};
  constexpr std::size_t kLongest = 4;
  for (std::size_t size = 1; size <= kLongest && size < chunk.size(); ++size) {
    if (!is_digit(chunk[chunk.size() - size - 1])) continue;
    const std::string_view unit = chunk.substr(chunk.size() - size);
    const bool is_currency = utf8::length(unit[0]) == size && (traits.at(unit.data()) & kCurrency);
    return is_currency || std::ranges::find(kUnits, unit) != std::end(kUnits) ? size : 0;
  }
  return 0;
}

// A full stop stays on an initial, as in "J." and "U.S.".
bool sheds_full_stop(std::string_view stem, const Traits& traits) {
  if (stem.empty()) return false;
  const utf8::Char last = utf8::decode_before(stem.data() + stem.size());
  if ((traits(last.code) & (kLower | kDetached)) != 0) return true;
  if (is_digit(last.code) || among(U"%+-|²", last.code)) return true;
  stem.remove_suffix(last.length);
  return (traits(last.code) & kUpper) != 0 && !stem.empty() &&
         (stem.ends_with("°") || (traits.before(stem.data() + stem.size()) & kUpper) != 0);
}

bool is_host(std::string_view host, const Traits& traits) {
  const std::size_t last_dot = host.rfind('.');
  if (last_dot == kNone) return false;
  if (host.find_first_not_of("0123456789.") == kNone) return std::ranges::count(host, '.') == 3;
  for (std::size_t at = 0; at <= last_dot; ++at) {
    const char byte = host[at];
    if (!utf8::is_ascii(byte) || (traits(byte) & (kLetter | kDigit)) != 0) continue;
    const bool is_inside = at > 0 && host[at - 1] != '.';
    if (!is_inside || (byte != '.' && ((byte != '-' && byte != '_') || host[at + 1] == '.'))) {
      return false;
    }
  }
  std::size_t letters = 0;
  for (std::size_t at = last_dot + 1; at < host.size(); at += utf8::length(host[at]), ++letters) {
    if ((traits.at(&host[at]) & kLower) == 0) return false;
  }
  return letters >= 2;
}

// HOST[:PORT][/PATH]
bool starts_with_host(std::string_view text, const Traits& traits) {
  text = text.substr(0, text.find_first_of("/?#"));
  const std::size_t colon = text.find(':');
  const bool has_bad_port =
      colon != kNone &&
      (text.size() - colon < 3 || text.find_first_not_of("0123456789", colon + 1) != kNone);
  return !has_bad_port && is_host(text.substr(0, colon), traits);
}

}  // namespace

std::size_t leading_word(std::string_view chunk, const Traits& traits) {
  const auto [code, length] = utf8::decode(chunk.data());
  const unsigned kind = traits(code);
  if ((kind & kLetter) != 0) {
    if (chunk.starts_with("US$")) return 3;
    return chunk.starts_with("A$") || chunk.starts_with("C$") ? 2 : 0;
  }
  if (code == '.') return chunk.starts_with("..") ? leading_dots(chunk) : 0;
  if (code == '+') return chunk.size() > 1 && is_digit(chunk[1]) ? 0 : 1;
  const bool comes_off = (kind & (kDetached | kPictograph | kCurrency)) != 0;
  return comes_off || is_dash(code) || among(U"%=§", code) ? length : 0;
}

std::size_t trailing_word(std::string_view chunk, const Traits& traits) {
  const auto [code, length] = utf8::decode_before(chunk.data() + chunk.size());
  const std::string_view stem = chunk.substr(0, chunk.size() - length);
  if (code == '.') {
    if (stem.ends_with('.')) return chunk.size() - (chunk.find_last_not_of('.') + 1);
    return sheds_full_stop(stem, traits) ? 1 : 0;
  }
  if (code == U'…' && stem.ends_with("…")) return 2 * length;
  if ((traits(code) & (kDetached | kPictograph)) != 0 || is_dash(code)) return length;
  if (code == 's' || code == 'S') {
    if (stem.ends_with('\'')) return 2;
    if (stem.ends_with("’")) return 4;
  }
  return trailing_unit(chunk, traits);
}

std::size_t inner_word(std::string_view chunk, std::size_t at, const Traits& traits) {
  const std::string_view rest = chunk.substr(at);
  const auto [code, length] = utf8::decode(rest.data());
  if (rest.starts_with("..")) return leading_dots(rest);
  if (code == U'…' || (traits(code) & kPictograph) != 0) return length;
  if (length == rest.size()) return 0;

  const char32_t before = utf8::decode_before(rest.data()).code;
  const char32_t after = utf8::decode(&rest[length]).code;
  const auto is_letter = [&](char32_t other) { return (traits(other) & kAnyCase) != 0; };
  if (code == '.') {
    return (traits(before) & (kLower | kQuote)) != 0 && (traits(after) & (kUpper | kQuote)) != 0
               ? 1
               : 0;
  }
  if (code == ',') return is_letter(before) && is_letter(after) ? 1 : 0;
  if (is_digit(before) && (is_digit(after) || after == '-') && among(U"+-*^", code)) return 1;
  if (!is_letter(before) && !is_digit(before)) return 0;
  if (is_letter(after)) return is_dash(code) || among(U"-~:<>=/", code) ? length : 0;
  for (const std::string_view dashes : {"--", "---", "——"}) {
    if (rest.starts_with(dashes) && rest.size() > dashes.size() &&
        is_letter(utf8::decode(&rest[dashes.size()]).code)) {
      return dashes.size();
    }
  }
  return 0;
}

bool is_address(std::string_view chunk, const Traits& traits) {
  if (chunk.find('.') == kNone) return false;
  const std::size_t user_end = chunk.rfind('@');
  if (user_end != kNone && user_end > 0 && starts_with_host(chunk.substr(user_end + 1), traits)) {
    return true;
  }
  const std::size_t scheme = chunk.find("://");
  const auto fits_scheme = [&](char byte) {
    return !utf8::is_ascii(byte) || (traits(byte) & (kLetter | kDigit)) != 0 ||
           among(U"+-._", byte);
  };
  if (scheme != kNone && scheme >= 2 && std::ranges::all_of(chunk.substr(0, scheme), fits_scheme)) {
    chunk.remove_prefix(scheme + 3);
  }
  return starts_with_host(chunk, traits);
}

}  // namespace tokenmill::filters
