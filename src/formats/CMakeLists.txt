tokenmill_layer(formats
  SOURCES
    byte_stream.cc
    bzip2.cc
    detect.cc
    gzip.cc
    json_record.cc
    json_string.cc
    jsonl.cc
    line_reader.cc
    megatron.cc
    origins.cc
    source.cc
    xz.cc
    zstd.cc
  USES tokenmill_base tokenmill_simd deps::bz2 deps::isal deps::lzma deps::zstd)
