cmake_minimum_required(VERSION 3.22)
project(tokenmill VERSION 0.1.0 LANGUAGES CXX)

option(TOKENMILL_PYTHON "Build the Python module" OFF)
option(TOKENMILL_TESTS "Build the C++ tests" OFF)
option(TOKENMILL_EXAMPLES "Build the C++ example" OFF)
option(TOKENMILL_FUZZ "Build the libFuzzer targets; needs clang" OFF)
set(TOKENMILL_CUDA AUTO CACHE STRING "Build for GPUs: ON, OFF, or AUTO for where nvcc is found")
set(TOKENMILL_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Otherwise position-independent code can't inline a function that another library might replace.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)
include(cmake/sanitizers.cmake)

# In dependency order: a layer uses only those before it.
foreach(layer base simd unicode tokenizer formats chat stages engine loader stream train)
  add_subdirectory(src/${layer})
endforeach()

include(cmake/library.cmake)

# After the library, which is left free of CUDA: the Python module has the GPU paths.
if(TOKENMILL_PYTHON OR TOKENMILL_TESTS)
  include(cmake/cuda.cmake)
  add_subdirectory(src/gpu)
endif()

if(TOKENMILL_EXAMPLES)
  add_subdirectory(examples/cpp)
endif()
if(TOKENMILL_PYTHON)
  add_subdirectory(bindings)
endif()
if(TOKENMILL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(benchmarks)
endif()
if(TOKENMILL_TESTS OR TOKENMILL_FUZZ)
  add_subdirectory(fuzz)
endif()
