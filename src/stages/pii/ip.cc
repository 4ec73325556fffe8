#include <arpa/inet.h>

#include <array>
#include <cstdint>

#include "stages/pii/finders.h"

namespace tokenmill::pii {
namespace {

// The first 32 bits of an address, and how many of them count.
struct Network {
  std::uint32_t prefix;
  unsigned bits;

  [[nodiscard]] bool holds(std::uint32_t address) const {
    return (address ^ prefix) >> (32 - bits) == 0;
  }
};

constexpr Network v4(std::uint32_t a, std::uint32_t b, std::uint32_t c, unsigned bits) {
  return {a << 24 | b << 16 | c << 8, bits};
}

// IANA's special-purpose blocks, with multicast and all above it.
constexpr std::array kSpecialV4{v4(0, 0, 0, 8),     v4(10, 0, 0, 8),      v4(100, 64, 0, 10),
                                v4(127, 0, 0, 8),   v4(169, 254, 0, 16),  v4(172, 16, 0, 12),
                                v4(192, 0, 0, 24),  v4(192, 0, 2, 24),    v4(192, 168, 0, 16),
                                v4(198, 18, 0, 15), v4(198, 51, 100, 24), v4(203, 0, 113, 24),
                                v4(224, 0, 0, 3)};
constexpr Network kGlobalV6{0x20000000, 3};
constexpr Network kTeredo{0x20010000, 32};  // Special, but it holds its user's IPv4 address.
constexpr std::array kSpecialV6{Network{0x20010000, 23}, Network{0x20010DB8, 32},
                                Network{0x3FFF0000, 20}};

// After one of these, four numbers are no address.
constexpr auto kNumberingWords = std::to_array<std::string_view>(
    {"article", "build", "chapter", "clause", "fig", "figure", "firmware", "paragraph", "release",
     "rev", "revision", "section", "sections", "subsection", "v", "ver", "version", "versions"});
constexpr auto kAddressWords = std::to_array<std::string_view>(
    {"addr", "address", "dns", "host", "ip", "server", "tcp", "udp"});

bool is_hex(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
char char_at(std::string_view text, std::size_t at) { return at < text.size() ? text[at] : ' '; }

// Takes up to 16 such characters off the end. The limit keeps the search linear.
template <typename Belongs>
std::string_view take_last(std::string_view& text, const Belongs& belongs) {
  std::size_t count = 0;
  while (count < std::min<std::size_t>(text.size(), 16) && belongs(text[text.size() - 1 - count])) {
    ++count;
  }
  const std::string_view last = text.substr(text.size() - count);
  text.remove_suffix(count);
  return last;
}

// The address's first 32 bits.
std::optional<std::uint32_t> parsed(int family, std::string_view spelling) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  std::array<std::uint32_t, 4> address{};
  if (spelling.size() >= terminated.size()) return std::nullopt;
  spelling.copy(terminated.data(), spelling.size());
  if (inet_pton(family, terminated.data(), address.data()) != 1) return std::nullopt;
  return ntohl(address[0]);
}

bool is_in(std::span<const Network> networks, std::uint32_t address) {
  return std::ranges::any_of(networks, [address](Network n) { return n.holds(address); });
}

bool announces_version(std::string_view before) {
  const std::string_view gap = take_last(before, [](char c) {
    return std::string_view(" :=\"'.(_-/<>~").find(c) != std::string_view::npos;
  });
  if (before.ends_with("§")) return true;
  const std::string_view word = take_last(before, is_letter);
  if (word.empty() || is_among(word, kAddressWords)) return false;
  // A full stop ends a sentence, unless the word is an abbreviation.
  if (gap.starts_with('.') && word.size() > 3) return false;
  if (is_among(word, kNumberingWords) || word.ends_with("Version")) return true;
  if (gap == "/") return word[0] <= 'Z' && before.ends_with(' ');  // Chrome/120.0.0.0
  return gap == "-" || gap == "==" || gap == ">=" || gap == "<=" || gap == "~=";
}

// These two return where a public address that starts at `begin` ends, or 0.

std::size_t v4_end(std::string_view text, std::size_t begin) {
  if (char_at(text, begin - 1) == '.' && is_digit(char_at(text, begin - 2))) return 0;
  std::size_t end = begin;
  while (end - begin < INET_ADDRSTRLEN &&
         (is_digit(char_at(text, end)) ||
          (char_at(text, end) == '.' && is_digit(char_at(text, end + 1))))) {
    ++end;
  }
  if (is_letter(char_at(text, end))) return 0;
  const std::optional<std::uint32_t> address = parsed(AF_INET, text.substr(begin, end - begin));
  if (!address || is_in(kSpecialV4, *address)) return 0;
  return announces_version(text.substr(0, begin)) ? 0 : end;
}

std::size_t v6_end(std::string_view text, std::size_t begin) {
  // Every public address has a first group of four digits. One group alone is more likely a slice,
  // as in x[2000::2].
  if (char_at(text, begin + 4) != ':' || !is_hex(char_at(text, begin + 5))) return 0;
  if (std::string_view before = text.substr(0, begin); before.ends_with(':')) {
    before.remove_suffix(1);
    const std::string_view word = take_last(before, is_alphanumeric);
    const bool is_group = !word.empty() && word.size() <= 4 && std::ranges::all_of(word, is_hex);
    if (is_group || (word.empty() && before.ends_with(':'))) return 0;
  }
  std::string_view run = text.substr(begin, 64);
  run = run.substr(0, run.find_first_not_of("0123456789abcdefABCDEF:."));
  // A port or a sentence's punctuation may follow.
  for (int tries = 0; tries < 4; ++tries) {
    const std::size_t end = begin + run.size();
    const std::optional<std::uint32_t> address = parsed(AF_INET6, run);
    if (address && !is_alphanumeric(char_at(text, end))) {
      const bool special = is_in(kSpecialV6, *address) && !kTeredo.holds(*address);
      return kGlobalV6.holds(*address) && !special ? end : 0;
    }
    run = run.substr(0, run.find_last_of(":."));
  }
  return 0;
}

}  // namespace

std::optional<Match> find_public_ip(std::string_view text, std::size_t from) {
  for (std::size_t at = from; at < text.size(); ++at) {
    if (!is_digit(text[at]) || is_alphanumeric(char_at(text, at - 1))) continue;
    if (const std::size_t end = v6_end(text, at)) return Match{at, end, "2001:db8::1"};
    if (const std::size_t end = v4_end(text, at)) return Match{at, end, "192.0.2.1"};
  }
  return std::nullopt;
}

}  // namespace tokenmill::pii
