#pragma once

// Marks a function that is compiled for both the CPU and the GPU. It can call only others with this
// mark, so nothing of the standard library: nvcc checks that.
#ifdef __CUDACC__
#define TOKENMILL_ANYWHERE __host__ __device__
#else
#define TOKENMILL_ANYWHERE
#endif
