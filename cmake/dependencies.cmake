# Finds the system libraries as targets named deps::NAME, or prints the line that installs them.

set(missing_packages "")

macro(tokenmill_find_library name header library package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(deps::${name} UNKNOWN IMPORTED)
    set_target_properties(deps::${name} PROPERTIES
      IMPORTED_LOCATION "${${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
  else()
    string(APPEND missing_packages " ${package}")
  endif()
endmacro()

find_package(Threads REQUIRED)
tokenmill_find_library(simdjson simdjson.h simdjson libsimdjson-dev)
tokenmill_find_library(zstd zstd.h zstd libzstd-dev)
tokenmill_find_library(isal isa-l/igzip_lib.h isal libisal-dev)
tokenmill_find_library(pcre2 pcre2.h pcre2-8 libpcre2-dev)
tokenmill_find_library(xxhash xxhash.h xxhash libxxhash-dev)

if(missing_packages)
  message(FATAL_ERROR "tokenmill needs libraries that are not installed. On Debian or Ubuntu:\n"
                      "  sudo apt-get install${missing_packages}\n")
endif()
