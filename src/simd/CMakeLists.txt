tokenmill_layer(simd USES tokenmill_base)
