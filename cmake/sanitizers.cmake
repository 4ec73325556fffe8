if(TOKENMILL_SANITIZE)
  # -O1 and -g1 keep the tests and their build quick, and still give file and line in a report.
  add_compile_options(-fsanitize=${TOKENMILL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TOKENMILL_SANITIZE})
endif()

if(TOKENMILL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
