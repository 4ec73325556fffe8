add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
# Where the CPU can, compilers fuse a * b + c, which rounds differently than on x86-64.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
endif()

# One static library for a folder of src/: tokenmill_layer(NAME USES ...).
function(tokenmill_layer name)
  cmake_parse_arguments(layer "" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(tokenmill_${name} STATIC ${sources})
  target_include_directories(tokenmill_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tokenmill_${name} PUBLIC ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY TOKENMILL_LAYERS tokenmill_${name})
endfunction()
