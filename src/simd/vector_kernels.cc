#include <bit>
#include <cstring>

#include "simd/kernel_sets.h"
#include "simd/vector.h"

#ifdef TOKENMILL_VECTOR

namespace tokenmill::simd {
namespace {

TOKENMILL_VECTOR Unescaped unescape_json(const char* in, char* out) {
  for (;;) {
    const Block block = load_and_copy(in, out);
    const Mask stops = equal(block, '"') | equal(block, '\\') | between(block, 0, 0x1F);
    if (stops == 0) {
      in += 64;
      out += 64;
      continue;
    }
    const auto plain = lowest_bit(stops);
    in += plain;
    out += plain;
    while (*in == '\\' && json_escape(in[1]) != 0) {
      *out++ = json_escape(in[1]);
      in += 2;
    }
    if (*in == '"' || *in == '\\' || static_cast<std::uint8_t>(*in) < 0x20) return {in, out};
  }
}

template <MaskDetail kDetail>
TOKENMILL_VECTOR inline void classify_ascii(Block block, CharMasks& masks) {
  const Mask upper = between(block, 'A', 'Z');
  const Mask lower = between(block, 'a', 'z');
  masks.letter = upper | lower;
  masks.number = between(block, '0', '9');
  masks.blank = equal(block, ' ');
  masks.space = masks.blank | between(block, '\t', '\r');
  masks.newline = equal(block, '\n') | equal(block, '\r');
  masks.apostrophe = equal(block, '\'');
  masks.non_ascii = top_bits(block);
  masks.continuation = 0;
  if constexpr (kDetail == MaskDetail::kFull) {
    masks.upper = upper;
    masks.lower = lower;
    masks.symbol = between(block, '!', '~') & ~(masks.letter | masks.number);
    masks.slash = equal(block, '/');
    masks.mark = 0;
    masks.han_kana = 0;
  }
}

// For a character of two to four bytes, without a branch between the common lengths.
TOKENMILL_VECTOR inline std::uint32_t code_point(const char* lead) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, lead, sizeof bytes);
  const std::uint32_t three = (bytes & 0x1F) << 12 | (bytes >> 2 & 0xFC0) | (bytes >> 16 & 0x3F);
  if ((bytes & 0xF0) == 0xF0) [[unlikely]] {
    return (three & 0x7FFF) << 6 | (bytes >> 24 & 0x3F);
  }
  return three >> ((bytes & 0x20) != 0 ? 0 : 6);
}

template <MaskDetail kDetail>
TOKENMILL_VECTOR void classify_blocks(const char* text, std::size_t blocks,
                                      const std::uint8_t* classes, CharMasks* out) {
  // The class of each non-ASCII byte. The four extra bytes carry over into the next block.
  alignas(32) std::array<std::uint8_t, 68> spread{};
  for (; blocks != 0; --blocks, text += 64, ++out) {
    const Block block = load(text);
    CharMasks& masks = *out;
    classify_ascii<kDetail>(block, masks);
    const Mask wide = masks.non_ascii;
    if (wide == 0) continue;

    masks.continuation = between(block, 0x80, 0xBF);
    std::memcpy(spread.data(), &spread[64], 4);
    for (Mask leads = wide & ~masks.continuation; leads != 0; leads &= leads - 1) {
      const auto at = lowest_bit(leads);
      const std::uint32_t four_times = classes[code_point(text + at)] * 0x01010101U;
      std::memcpy(&spread[at], &four_times, 4);
    }
    const Block found = load(spread.data());
    masks.letter |= wide & with_bit(found, kLetter);
    masks.number |= wide & with_bit(found, kNumber);
    masks.space |= wide & with_bit(found, kSpace);
    if constexpr (kDetail == MaskDetail::kFull) {
      masks.upper |= wide & with_bit(found, kUpper);
      masks.lower |= wide & with_bit(found, kLower);
      masks.symbol |= wide & with_bit(found, kSymbol);
      masks.mark = wide & with_bit(found, kMark);
      masks.han_kana = wide & with_bit(found, kHanKana);
    }
  }
}

void classify(const char* text, std::size_t blocks, const std::uint8_t* classes, MaskDetail detail,
              CharMasks* out) {
  if (detail == MaskDetail::kFull) {
    classify_blocks<MaskDetail::kFull>(text, blocks, classes, out);
  } else {
    classify_blocks<MaskDetail::kBasic>(text, blocks, classes, out);
  }
}

// Looks up each byte's positions in a table, so that no branch depends on how many there are.
TOKENMILL_VECTOR std::uint32_t* bit_positions(const std::uint64_t* words, std::size_t count,
                                              std::uint32_t* out) {
  alignas(32) static constexpr auto kPositions = [] {
    std::array<std::array<std::uint32_t, 8>, 256> table{};
    for (unsigned byte = 0; byte < 256; ++byte) {
      unsigned found = 0;
      for (unsigned bit = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1) != 0) table[byte][found++] = bit;
      }
    }
    return table;
  }();
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  Lanes base = repeat_halves(0);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count * 8; ++i) {
    const unsigned byte = bytes[i];
    store(out, sum(base, load_lanes(kPositions[byte].data())));
    out += std::popcount(byte);
    base = sum(base, repeat_halves(0x800000008));
  }
  return out;
}

}  // namespace

const Kernels* vector_kernels() {
  static constexpr Kernels kKernels{kVectorName, unescape_json, classify, bit_positions};
  return cpu_has_vectors() ? &kKernels : nullptr;
}

}  // namespace tokenmill::simd

#else

const tokenmill::simd::Kernels* tokenmill::simd::vector_kernels() { return nullptr; }

#endif
