# Sets tokenmill_has_cuda. The runtime is linked statically, and loads the driver at its first use,
# so one build serves machines with and without a GPU.

set(tokenmill_has_cuda OFF)
# nvcc passes no sanitizer's flags on. As C++, the kernels get them.
if(TOKENMILL_CUDA STREQUAL "AUTO" AND NOT TOKENMILL_SANITIZE)
  find_program(TOKENMILL_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc)
  if(TOKENMILL_NVCC)
    execute_process(COMMAND ${TOKENMILL_NVCC} --version OUTPUT_VARIABLE nvcc_version)
    # Earlier ones have no C++20, and a failure here would stop an install that needs no GPU.
    if(nvcc_version MATCHES "release ([0-9]+)\\." AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      include(CheckLanguage)
      check_language(CUDA)
      if(CMAKE_CUDA_COMPILER)
        set(tokenmill_has_cuda ON)
      endif()
    endif()
    if(NOT tokenmill_has_cuda)
      message(WARNING "Building without CUDA: it needs an nvcc of CUDA 12 or later that works with "
                      "this C++ compiler.")
    endif()
  endif()
elseif(TOKENMILL_CUDA AND NOT TOKENMILL_CUDA STREQUAL "AUTO")
  set(tokenmill_has_cuda ON)
endif()

if(tokenmill_has_cuda)
  # Machine code for Ampere and Hopper, and PTX that the driver compiles for later GPUs.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  # CMake knows nvcc's flag only from 3.25.2 on.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
