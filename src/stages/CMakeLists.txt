tokenmill_layer(stages
  SOURCES
    drop_empty.cc
    tokenize.cc
  USES tokenmill_base tokenmill_tokenizer)
