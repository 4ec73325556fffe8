#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "simd/kernels.h"
#include "tokenmill/error.h"

namespace tokenmill {

// Piece i is text[bounds[i]] up to text[bounds[i + 1]], and is never empty. simd::kPadding bytes
// before and after the pieces can be read.
struct Pieces {
  const char* text;
  std::span<const std::uint32_t> bounds;

  [[nodiscard]] std::size_t size() const { return bounds.size() - 1; }
  std::string_view operator[](std::size_t i) const {
    return {text + bounds[i], bounds[i + 1] - bounds[i]};
  }
};

// Cuts text into the pieces that BPE merges apart from each other. It belongs to one thread.
class Splitter {
 public:
  virtual ~Splitter() = default;

  // Takes some bytes, at least one, off the front of `text`, which is valid UTF-8. The result is
  // good until the next call.
  virtual Pieces next(std::string_view& text) = 0;

  // Where the last pieces lie in the text, from a splitter that may leave gaps. Otherwise empty.
  [[nodiscard]] virtual std::span<const std::string_view> last_sources() const { return {}; }
};

inline void check_piece_fits(std::size_t size) {
  if (size > UINT32_MAX - simd::kPadding) {
    throw Error("a text has 4 GiB with no place to cut it; divide it into documents first");
  }
}

// Makes room in `buffer` for the text of some Pieces, amid blanks, and returns where it goes.
inline char* padded_room(Buffer<char>& buffer, std::size_t size) {
  check_piece_fits(size);
  buffer.resize(size + (2 * simd::kPadding));
  std::memset(buffer.data(), ' ', simd::kPadding);
  std::memset(buffer.end() - simd::kPadding, ' ', simd::kPadding);
  return buffer.data() + simd::kPadding;
}

}  // namespace tokenmill
