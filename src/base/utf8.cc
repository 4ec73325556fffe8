#include "base/utf8.h"

#include <simdjson.h>

#include <array>

namespace tokenmill::utf8 {
namespace {

// How many of the first bytes could begin a character (Unicode's table 3-7). At least one.
std::size_t well_formed_prefix(std::string_view bytes) {
  const auto lead = static_cast<std::uint8_t>(bytes[0]);
  if (lead < 0xC2 || lead > 0xF4) return 1;
  std::uint8_t low = 0x80;
  std::uint8_t high = 0xBF;
  if (lead == 0xE0) low = 0xA0;
  if (lead == 0xED) high = 0x9F;
  if (lead == 0xF0) low = 0x90;
  if (lead == 0xF4) high = 0x8F;
  std::size_t count = 1;
  for (; count < length(bytes[0]) && count < bytes.size(); ++count) {
    const auto byte = static_cast<std::uint8_t>(bytes[count]);
    if (byte < low || byte > high) break;
    low = 0x80;
    high = 0xBF;
  }
  return count;
}

}  // namespace

void append(char32_t code, std::string& out) {
  std::array<char, 4> bytes{};
  out.append(bytes.data(), encode(code, bytes.data()));
}

bool is_valid(std::string_view bytes) {
  return bytes.empty() || simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string repaired(std::string_view bytes) {
  if (is_valid(bytes)) return std::string(bytes);
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t count = well_formed_prefix(bytes);
    if (is_ascii(bytes[0]) || (count > 1 && count == length(bytes[0]))) {
      out += bytes.substr(0, count);
    } else {
      append(kReplacement, out);
    }
    bytes.remove_prefix(count);
  }
  return out;
}

}  // namespace tokenmill::utf8
