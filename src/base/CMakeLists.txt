tokenmill_layer(base
  SOURCES
    cpus.cc
    read_file.cc
    utf8.cc
  USES deps::simdjson deps::xxhash Threads::Threads)
