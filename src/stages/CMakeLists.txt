tokenmill_layer(stages USES tokenmill_chat deps::cld2_full deps::cld2
  deps::fasttext deps::utf8proc)
