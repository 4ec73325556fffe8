tokenmill_layer(unicode
  SOURCES
    nfc.cc
    properties.cc
  USES tokenmill_simd)
