tokenmill_layer(stages USES tokenmill_formats tokenmill_tokenizer deps::cld2_full deps::cld2
  deps::fasttext deps::utf8proc)
