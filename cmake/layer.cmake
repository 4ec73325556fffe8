add_compile_options(-Wall -Wextra -Wshadow)

# One static library for a folder of src/: tokenmill_layer(NAME SOURCES ... USES ...).
function(tokenmill_layer name)
  cmake_parse_arguments(layer "" "" "SOURCES;USES" ${ARGN})
  add_library(tokenmill_${name} STATIC ${layer_SOURCES})
  target_include_directories(tokenmill_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tokenmill_${name} PUBLIC ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY TOKENMILL_LAYERS tokenmill_${name})
endfunction()
