#include "tokenizer/byte_alphabet.h"

#include <array>

#include "base/utf8.h"
#include "tokenizer/replace.h"

namespace tokenmill::byte_alphabet {
namespace {

// Printable Latin-1 stands for itself; the other bytes take the characters from U+0100 on.
constexpr auto kCharOfByte = [] {
  std::array<char32_t, 256> chars{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    chars[byte] = printable ? byte : spare++;
  }
  return chars;
}();

constexpr auto kByteOfChar = [] {
  std::array<int, 0x144> bytes{};
  bytes.fill(-1);
  for (int byte = 0; byte < 256; ++byte) bytes[kCharOfByte[byte]] = byte;
  return bytes;
}();

}  // namespace

std::string spell(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes)
    utf8::append(kCharOfByte[static_cast<std::uint8_t>(byte)], spelling);
  return spelling;
}

char* write_bytes(std::string_view spelling, char* out) {
  for (std::size_t at = 0; at < spelling.size();) {
    // The alphabet's characters have one byte or two, in no order that a branch could follow.
    const auto lead = static_cast<std::uint8_t>(spelling[at]);
    const unsigned wide = lead >> 7;
    const unsigned two_bytes = (lead & 0x3F) << 6 | (spelling[at + wide] & 0x3F);
    const unsigned code = lead ^ ((lead ^ two_bytes) & (0 - wide));
    if (code >= kByteOfChar.size() || kByteOfChar[code] < 0) return nullptr;
    *out++ = static_cast<char>(kByteOfChar[code]);
    at += 1 + wide;
  }
  return out;
}

bool append_bytes(std::string_view spelling, std::string& out) {
  return append_written(spelling.size(), out, [&](char* at) { return write_bytes(spelling, at); });
}

}  // namespace tokenmill::byte_alphabet
