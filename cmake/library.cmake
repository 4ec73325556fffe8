# The public library, tokenmill::tokenmill: every layer in one archive, with its CMake package.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(tokenmill STATIC ${objects})
add_library(tokenmill::tokenmill ALIAS tokenmill)
target_compile_features(tokenmill PUBLIC cxx_std_20)
target_include_directories(tokenmill PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tokenmill PRIVATE ${tokenmill_dependencies})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tokenmill)
write_basic_package_version_file(tokenmill-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tokenmill EXPORT tokenmill-targets ARCHIVE COMPONENT cpp)
install(DIRECTORY include/tokenmill TYPE INCLUDE COMPONENT cpp)
install(EXPORT tokenmill-targets NAMESPACE tokenmill:: DESTINATION ${package_dir} COMPONENT cpp)
install(FILES cmake/tokenmill-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/tokenmill-config-version.cmake
  DESTINATION ${package_dir} COMPONENT cpp)
