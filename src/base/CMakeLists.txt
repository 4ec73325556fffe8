tokenmill_layer(base
  SOURCES
    checksum.cc
    cpus.cc
    file.cc
    file_stamp.cc
    json_writer.cc
    quoting.cc
    read_file.cc
    staged_file.cc
    storage.cc
    utf8.cc
  USES deps::simdjson deps::xxhash Threads::Threads)
