# Each NAME.cc is a libFuzzer target, fuzz_NAME, that starts from the files in seeds/NAME.
# Without TOKENMILL_FUZZ they are only compiled, which keeps them in step with the code and linted.
get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  if(TOKENMILL_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  if(name MATCHES "^(kernels|rank_file|tokenizer_json)$")  # These build without the later layers.
    target_link_libraries(fuzz_${name} PRIVATE tokenmill_tokenizer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE ${layers})
  endif()
endforeach()
target_compile_definitions(fuzz_kernels PRIVATE
  TOKENMILL_TOKENIZER_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds/tokenizer_json")
