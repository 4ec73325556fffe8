tokenmill_layer(tokenizer USES tokenmill_unicode deps::pcre2)
