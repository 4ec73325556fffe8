#pragma once

// The vector kernels are written once, with the operations of the CPU that is compiled for. Each
// header defines the same names, and the attribute TOKENMILL_VECTOR for functions that use them.
#ifdef __x86_64__
#include "simd/avx2.h"
#elif defined(__AARCH64EL__)
#include "simd/neon.h"
#endif
