tokenmill_layer(base USES deps::simdjson deps::xxhash Threads::Threads)
