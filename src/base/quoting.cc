#include "base/quoting.h"

#include <array>
#include <cstdint>
#include <system_error>

#include "base/utf8.h"

namespace tokenmill {
namespace {

void append_hex(char byte, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += kDigits[static_cast<std::uint8_t>(byte) >> 4];
  out += kDigits[static_cast<std::uint8_t>(byte) & 15];
}

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7F && code < 0xA0); }

}  // namespace

std::string printable(std::string_view bytes) {
  std::string out;
  while (!bytes.empty()) {
    const std::string_view character = bytes.substr(0, utf8::length(bytes[0]));
    if (utf8::is_valid(character) && !is_control(utf8::decode(&character.front()).code)) {
      out += character;
      bytes.remove_prefix(character.size());
    } else {
      out += "\\x";
      append_hex(bytes[0], out);
      bytes.remove_prefix(1);
    }
  }
  return out;
}

std::string json_quoted(std::string_view bytes) {
  std::string out = "\"";
  for (const char byte : utf8::repaired(bytes)) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (static_cast<std::uint8_t>(byte) >= 0x20) {
      out += byte;
    } else {
      out += "\\u00";
      append_hex(byte, out);
    }
  }
  return out + '"';
}

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string base64(std::string_view bytes) {
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      bits |= std::uint32_t{static_cast<std::uint8_t>(group[i])} << (16 - (8 * i));
    }
    for (std::size_t i = 0; i < 4; ++i) {
      out += i <= group.size() ? kBase64Digits[bits >> (18 - (6 * i)) & 63] : '=';
    }
  }
  return out;
}

bool append_base64_decoded(std::string_view text, std::string& out) {
  static constexpr auto kValues = [] {
    std::array<int, 256> values{};
    values.fill(-1);
    for (int value = 0; value < 64; ++value) values[kBase64Digits[value]] = value;
    return values;
  }();
  if (text.size() % 4 != 0) return false;
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  std::uint32_t bits = 0;
  int held = 0;
  for (const char digit : text) {
    const int value = kValues[static_cast<std::uint8_t>(digit)];
    if (value < 0) return false;
    bits = bits << 6 | value;
    held += 6;
    if (held >= 8) {
      held -= 8;
      out += static_cast<char>(bits >> held);
    }
  }
  return true;
}

Error file_error(const std::filesystem::path& path, std::string_view problem) {
  return Error{printable(path.native() + ": " + std::string(problem))};
}

Error damaged(const std::filesystem::path& path, std::string_view problem) {
  return file_error(
      path, std::string(problem) + "; restore it, or prepare the folder again with --overwrite");
}

SystemError system_failure(const std::filesystem::path& path, std::string_view action, int code) {
  std::string problem =
      "cannot " + std::string(action) + ": " + std::generic_category().message(code);
  if (code == ENOSPC || code == EDQUOT) problem += "; free some space and run the command again";
  if (code == ENOENT || code == ENOTDIR || code == EISDIR) problem += "; check the path";
  if (code == EACCES || code == EROFS) problem += "; check the permissions, or choose another path";
  return SystemError(file_error(path, problem));
}

}  // namespace tokenmill
