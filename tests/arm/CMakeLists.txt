# The code that uses or feeds the SIMD kernels, built for 64-bit Arm and tested under emulation.
# It is a project of its own, since it does without Arm builds of tokenmill's libraries.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
project(tokenmill_arm_tests LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(gtest /usr/src/googletest/googletest)
include(${root}/cmake/layer.cmake)

add_library(gtest STATIC ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${gtest}/include PRIVATE ${gtest})

file(GLOB sources CONFIGURE_DEPENDS
  ${root}/src/base/utf8.cc ${root}/src/simd/*.cc ${root}/src/unicode/properties.cc
  ${root}/src/tokenizer/byte_alphabet.cc ${root}/src/tokenizer/vocabulary.cc
  ${root}/src/tokenizer/bpe/*.cc ${root}/src/tokenizer/pieces/*.cc ${root}/src/tokenizer/split/*.cc)
# These need PCRE2, or read a tokenizer.json.
list(FILTER sources EXCLUDE REGEX "(/regex[a-z_]*|/split_steps|_json|_model)\\.cc$")
add_library(tested STATIC ${sources} validate_utf8.cc)
target_include_directories(tested PUBLIC ${root}/include ${root}/src)
# The linker drops what no test reaches, and with it the need for the files that are left out.
target_compile_options(tested PRIVATE -O3 -ffunction-sections PUBLIC -Werror)
target_link_options(tested PUBLIC -Wl,--gc-sections)

set(tests kernels_test.cc piece_encoder_test.cc splitter_test.cc)
list(TRANSFORM tests PREPEND ${root}/tests/cpp/)
add_executable(arm_tests ${tests})
target_compile_options(arm_tests PRIVATE -O1)
target_link_libraries(arm_tests PRIVATE tested gtest)
# Where Debian keeps the cross compiler's own libraries.
target_link_options(arm_tests PRIVATE
  -Wl,-rpath,/usr/aarch64-linux-gnu/lib,--disable-new-dtags
  -Wl,--dynamic-linker,/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1)

enable_testing()
include(GoogleTest)
gtest_discover_tests(arm_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
