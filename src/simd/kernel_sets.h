#pragma once

#include <array>
#include <cstdint>

#include "simd/kernels.h"
#include "simd/word_kernels.h"

// What the files of this folder share.
namespace tokenmill::simd {

const Kernels& scalar_kernels();

// AVX2 or NEON. Null where the CPU has neither.
const Kernels* vector_kernels();
const WordKernels* vector_word_kernels();

// What the two-character JSON escape \c stands for, or zero.
inline char json_escape(char c) {
  static constexpr auto kTable = [] {
    std::array<char, 256> table{};
    table['"'] = '"';
    table['\\'] = '\\';
    table['/'] = '/';
    table['b'] = '\b';
    table['f'] = '\f';
    table['n'] = '\n';
    table['r'] = '\r';
    table['t'] = '\t';
    return table;
  }();
  return kTable[static_cast<std::uint8_t>(c)];
}

}  // namespace tokenmill::simd
