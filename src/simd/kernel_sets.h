#pragma once

#include <array>
#include <cstdint>

#include "simd/kernels.h"

// What the files of this folder share.
namespace tokenmill::simd {

const Kernels& scalar_kernels();

// Null where the CPU has no AVX2.
const Kernels* avx2_kernels();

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
