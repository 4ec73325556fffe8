find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_native PRIVATE ${layers})
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -w)  # Its own sources are not ours to mend.
endif()

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION tokenmill COMPONENT python)
else()
  # A development build: the package is imported from the source tree.
  set_target_properties(_native PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/tokenmill)
endif()
