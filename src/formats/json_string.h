#pragma once

#include <string_view>

#include "base/buffer.h"
#include "simd/kernels.h"

namespace tokenmill {

struct JsonString {
  const char* in = nullptr;  // The closing quote, or else what is wrong.
  char* out = nullptr;
  bool lone_surrogate = false;  // One was replaced by U+FFFD.
};

// Decodes the inside of a JSON string, writing no more bytes than it reads. A control character
// must follow somewhere, and both buffers need simd::kPadding. Bytes over 0x7F are copied
// unchecked.
JsonString decode_json_string(const simd::Kernels& kernels, const char* in, char* out);

// Appends `text` as a JSON string, quotes included. Bytes over 0x7F are copied unchecked.
void append_json_string(std::string_view text, Buffer<char>& out);

}  // namespace tokenmill
