tokenmill_layer(gpu USES tokenmill_stream ${CMAKE_DL_LIBS})

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu)
target_sources(tokenmill_gpu PRIVATE ${kernels})

if(tokenmill_has_cuda)
  set_source_files_properties(cuda/no_cuda.cc PROPERTIES HEADER_FILE_ONLY ON)
  set_source_files_properties(cuda/cuda_device.cc PROPERTIES
    COMPILE_OPTIONS "-isystem;${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}")
  # Among nvcc's warnings is a kernel's call of a host function, which it would otherwise leave out.
  # An install is lenient, since a later nvcc may have new warnings.
  set(fatal $<IF:$<BOOL:${TOKENMILL_TESTS}>,all-warnings,cross-execution-space-call>)
  set_source_files_properties(${kernels} PROPERTIES
    COMPILE_OPTIONS "-lineinfo;--Werror=${fatal}")
  find_library(TOKENMILL_CUDART cudart_static REQUIRED
    HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib)
  target_link_libraries(tokenmill_gpu PRIVATE ${TOKENMILL_CUDART} ${CMAKE_DL_LIBS} rt)
else()
  set_source_files_properties(cuda/cuda_device.cc PROPERTIES HEADER_FILE_ONLY ON)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
endif()
