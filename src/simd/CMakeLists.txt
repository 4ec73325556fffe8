tokenmill_layer(simd
  SOURCES
    avx2.cc
    kernels.cc
    scalar.cc
  USES tokenmill_base)
