#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "simd/char_masks.h"

namespace tokenmill::simd {

// How far past the end of their input and output the kernels may read and write.
inline constexpr std::size_t kPadding = 128;

struct Unescaped {
  const char* in;
  char* out;
};

// One instruction set's kernels. All sets give the same results.
struct Kernels {
  std::string_view name;

  // Copies the inside of a JSON string, resolving two-character escapes. Stops at the first quote,
  // byte under 0x20, or backslash of any other escape (\u too); the caller makes sure that one
  // comes. The buffers must not overlap.
  Unescaped (*unescape_json)(const char* in, char* out);

  // Fills one CharMasks for each 64 bytes of valid UTF-8. `classes` has a CharClass byte for each
  // code point. Null in the scalar set, where matching character by character is faster.
  void (*classify)(const char* text, std::size_t blocks, const std::uint8_t* classes,
                   MaskDetail detail, CharMasks* out);

  // Writes the position of each set bit, and returns the end. Null where `classify` is.
  std::uint32_t* (*bit_positions)(const std::uint64_t* words, std::size_t count,
                                  std::uint32_t* out);
};

// The sets that this CPU can run: scalar first, the fastest last.
const std::vector<const Kernels*>& available();

// Throws UsageError unless that set is available.
const Kernels& named(std::string_view name);

// The fastest set, or the one that TOKENMILL_SIMD names.
const Kernels& active();

}  // namespace tokenmill::simd
