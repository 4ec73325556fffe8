tokenmill_layer(formats
  SOURCES
    byte_stream.cc
    detect.cc
    gzip.cc
    json_record.cc
    json_string.cc
    jsonl.cc
    line_reader.cc
    megatron.cc
    origins.cc
    source.cc
    zstd.cc
  USES tokenmill_base tokenmill_simd deps::isal deps::zstd)
