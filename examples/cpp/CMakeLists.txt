cmake_minimum_required(VERSION 3.22)
project(tokenmill_example LANGUAGES CXX)

# The target exists already when this folder is built as part of tokenmill itself.
if(NOT TARGET tokenmill::tokenmill)
  find_package(tokenmill 0.1 REQUIRED)
endif()

add_executable(encode encode.cc)
target_link_libraries(encode PRIVATE tokenmill::tokenmill)
