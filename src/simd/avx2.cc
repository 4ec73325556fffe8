#include "simd/kernel_sets.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <cstring>

// Marking functions, not the file, keeps AVX2 out of inline code that other files share.
#define TOKENMILL_AVX2 [[gnu::target("avx2,bmi,bmi2,popcnt")]]

namespace tokenmill::simd {
namespace {

using Mask = std::uint64_t;

// 64 bytes.
struct Block {
  __m256i low;
  __m256i high;
};

TOKENMILL_AVX2 inline Block load(const void* at) {
  const auto* vectors = static_cast<const __m256i*>(at);
  return {_mm256_loadu_si256(vectors), _mm256_loadu_si256(vectors + 1)};
}

TOKENMILL_AVX2 inline void store(void* at, Block block) {
  auto* vectors = static_cast<__m256i*>(at);
  _mm256_storeu_si256(vectors, block.low);
  _mm256_storeu_si256(vectors + 1, block.high);
}

TOKENMILL_AVX2 inline Mask top_bits(Block block) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(block.low)) |
         static_cast<Mask>(_mm256_movemask_epi8(block.high)) << 32;
}

TOKENMILL_AVX2 inline Mask equal(Block block, char byte) {
  const __m256i wanted = _mm256_set1_epi8(byte);
  return top_bits({_mm256_cmpeq_epi8(block.low, wanted), _mm256_cmpeq_epi8(block.high, wanted)});
}

// Moves the range to the bottom of the signed bytes, where one comparison finds it.
TOKENMILL_AVX2 inline Mask between(Block block, int first, int last) {
  const __m256i shift = _mm256_set1_epi8(static_cast<char>(0x80 - first));
  const __m256i limit = _mm256_set1_epi8(static_cast<char>(0x80 + last - first + 1));
  return top_bits({_mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.low, shift)),
                   _mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.high, shift))});
}

TOKENMILL_AVX2 inline Mask with_class(Block classes, CharClass bit) {
  const int shift = 7 - __builtin_ctz(bit);
  return top_bits({_mm256_slli_epi16(classes.low, shift), _mm256_slli_epi16(classes.high, shift)});
}

TOKENMILL_AVX2 Unescaped unescape_json(const char* in, char* out) {
  for (;;) {
    const Block block = load(in);
    store(out, block);
    const Mask stops = equal(block, '"') | equal(block, '\\') | between(block, 0, 0x1F);
    if (stops == 0) {
      in += 64;
      out += 64;
      continue;
    }
    const auto plain = _tzcnt_u64(stops);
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
TOKENMILL_AVX2 inline void classify_ascii(Block block, CharMasks& masks) {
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
TOKENMILL_AVX2 inline std::uint32_t code_point(const char* lead) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, lead, sizeof bytes);
  const std::uint32_t three = (bytes & 0x1F) << 12 | (bytes >> 2 & 0xFC0) | (bytes >> 16 & 0x3F);
  if ((bytes & 0xF0) == 0xF0) [[unlikely]] {
    return (three & 0x7FFF) << 6 | (bytes >> 24 & 0x3F);
  }
  return three >> ((bytes & 0x20) != 0 ? 0 : 6);
}

template <MaskDetail kDetail>
TOKENMILL_AVX2 void classify_blocks(const char* text, std::size_t blocks,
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
    for (Mask leads = wide & ~masks.continuation; leads != 0; leads = _blsr_u64(leads)) {
      const auto at = _tzcnt_u64(leads);
      const std::uint32_t four_times = classes[code_point(text + at)] * 0x01010101U;
      std::memcpy(&spread[at], &four_times, 4);
    }
    const Block found = load(spread.data());
    masks.letter |= wide & with_class(found, kLetter);
    masks.number |= wide & with_class(found, kNumber);
    masks.space |= wide & with_class(found, kSpace);
    if constexpr (kDetail == MaskDetail::kFull) {
      masks.upper |= wide & with_class(found, kUpper);
      masks.lower |= wide & with_class(found, kLower);
      masks.symbol |= wide & with_class(found, kSymbol);
      masks.mark = wide & with_class(found, kMark);
      masks.han_kana = wide & with_class(found, kHanKana);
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
TOKENMILL_AVX2 std::uint32_t* bit_positions(const std::uint64_t* words, std::size_t count,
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
  __m256i base = _mm256_setzero_si256();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count * 8; ++i) {
    const unsigned byte = bytes[i];
    const __m256i positions =
        _mm256_load_si256(reinterpret_cast<const __m256i*>(&kPositions[byte]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_add_epi32(base, positions));
    out += _mm_popcnt_u32(byte);
    base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
  }
  return out;
}

}  // namespace

const Kernels* avx2_kernels() {
  static constexpr Kernels kKernels{"avx2", unescape_json, classify, bit_positions};
  const bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
  return supported ? &kKernels : nullptr;
}

}  // namespace tokenmill::simd

#else

const tokenmill::simd::Kernels* tokenmill::simd::avx2_kernels() { return nullptr; }

#endif
