#include "formats/json_string.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/utf8.h"

namespace tokenmill {
namespace {

// Wide enough to show in a code unit from any of the four places.
constexpr std::uint32_t kNotHex = 0x10000;

constexpr auto kHexValues = [] {
  std::array<std::uint32_t, 256> values{};
  values.fill(kNotHex);
  for (unsigned i = 0; i < 10; ++i) values['0' + i] = i;
  for (unsigned i = 0; i < 6; ++i) values['a' + i] = values['A' + i] = 10 + i;
  return values;
}();

// The code unit of the \uXXXX at `at`; kNotHex or more if there is none.
std::uint32_t code_unit(const char* at) {
  if (at[0] != '\\' || at[1] != 'u') return kNotHex;
  const auto digit = [at](int i) { return kHexValues[static_cast<std::uint8_t>(at[i])]; };
  return digit(2) << 12 | digit(3) << 8 | digit(4) << 4 | digit(5);
}

bool is_surrogate(std::uint32_t unit) { return unit >> 11 == 0xD800 >> 11; }
bool is_low_surrogate(std::uint32_t unit) { return unit >> 10 == 0xDC00 >> 10; }

bool needs_escape(char byte) {
  return static_cast<std::uint8_t>(byte) < 0x20 || byte == '"' || byte == '\\';
}

// Eight bytes at a time: subtracting sets the top bit of a byte that is below the amount.
const char* next_to_escape(const char* at, const char* end) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (; end - at >= 8; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    const std::uint64_t below = (word - (kOnes * 0x20)) | ((word ^ (kOnes * '"')) - kOnes) |
                                ((word ^ (kOnes * '\\')) - kOnes);
    if ((below & ~word & (kOnes * 0x80)) != 0) break;
  }
  return std::find_if(at, end, needs_escape);
}

void append_escape(char byte, Buffer<char>& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::size_t which = std::string_view("\n\"\\\t\r\b\f").find(byte);
  if (which != std::string_view::npos) {
    out.append(std::array{'\\', R"(n"\trbf)"[which]});
  } else {
    out.append(std::array{'\\', 'u', '0', '0', kDigits[byte >> 4], kDigits[byte & 15]});
  }
}

}  // namespace

void append_json_string(std::string_view text, Buffer<char>& out) {
  out.push_back('"');
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const char* const plain_end = next_to_escape(at, end);
    out.append({at, plain_end});
    at = plain_end;
    if (at != end) append_escape(*at++, out);
  }
  out.push_back('"');
}

JsonString decode_json_string(const simd::Kernels& kernels, const char* in, char* out) {
  bool lone_surrogate = false;
  for (;;) {
    const simd::Unescaped plain = kernels.unescape_json(in, out);
    in = plain.in;
    out = plain.out;
    std::uint32_t code = code_unit(in);
    if (code >= kNotHex) return {.in = in, .out = out, .lone_surrogate = lone_surrogate};

    // json.dumps writes whole scripts as escapes, so stay here until they end.
    while (code < kNotHex) {
      in += 6;
      if (is_surrogate(code)) [[unlikely]] {
        const std::uint32_t low = code_unit(in);
        if (!is_low_surrogate(code) && is_low_surrogate(low)) {
          code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
          in += 6;
        } else {
          code = utf8::kReplacement;
          lone_surrogate = true;
        }
      }
      out = utf8::encode(code, out);
      if (*in == ' ') *out++ = *in++;
      code = code_unit(in);
    }
  }
}

}  // namespace tokenmill
