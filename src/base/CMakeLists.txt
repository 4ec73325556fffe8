tokenmill_layer(base
  SOURCES
    read_file.cc
    utf8.cc
  USES deps::simdjson deps::xxhash Threads::Threads)
