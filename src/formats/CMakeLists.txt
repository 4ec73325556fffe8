tokenmill_layer(formats USES tokenmill_base tokenmill_simd deps::bz2 deps::isal deps::lzma deps::zstd)
