# Finds the system libraries as targets named deps::NAME, or prints the line that installs them.
# It is installed too, since programs that use the static library link these as well.

find_package(Threads REQUIRED)
set(tokenmill_dependencies Threads::Threads)
set(tokenmill_missing_packages "")

macro(tokenmill_find_library name header library package)
  find_path(TOKENMILL_${name}_INCLUDE_DIR ${header})
  find_library(TOKENMILL_${name}_LIBRARY ${library})
  if(TOKENMILL_${name}_INCLUDE_DIR AND TOKENMILL_${name}_LIBRARY)
    add_library(deps::${name} UNKNOWN IMPORTED)
    set_target_properties(deps::${name} PROPERTIES
      IMPORTED_LOCATION "${TOKENMILL_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${TOKENMILL_${name}_INCLUDE_DIR}")
    list(APPEND tokenmill_dependencies deps::${name})
  else()
    string(APPEND tokenmill_missing_packages " ${package}")
  endif()
endmacro()

tokenmill_find_library(simdjson simdjson.h simdjson libsimdjson-dev)
tokenmill_find_library(zstd zstd.h zstd libzstd-dev)
tokenmill_find_library(isal isa-l/igzip_lib.h isal libisal-dev)
tokenmill_find_library(lzma lzma.h lzma liblzma-dev)
tokenmill_find_library(bz2 bzlib.h bz2 libbz2-dev)
tokenmill_find_library(pcre2 pcre2.h pcre2-8 libpcre2-dev)
tokenmill_find_library(xxhash xxhash.h xxhash libxxhash-dev)
tokenmill_find_library(uring liburing.h uring liburing-dev)
tokenmill_find_library(utf8proc utf8proc.h utf8proc libutf8proc-dev)
tokenmill_find_library(fasttext fasttext/fasttext.h fasttext libfasttext-dev)
tokenmill_find_library(cld2_full cld2/public/compact_lang_det.h cld2_full libcld2-dev)
tokenmill_find_library(cld2 cld2/public/compact_lang_det.h cld2 libcld2-dev)

if(tokenmill_missing_packages)
  message(FATAL_ERROR "tokenmill needs libraries that are not installed. On Debian or Ubuntu:\n"
                      "  sudo apt-get install${tokenmill_missing_packages}\n")
endif()

file(STRINGS "${TOKENMILL_simdjson_INCLUDE_DIR}/simdjson.h" tokenmill_old_simdjson
  REGEX "^#define SIMDJSON_VERSION \"?[0-2]\\.")
if(tokenmill_old_simdjson)
  message(FATAL_ERROR "tokenmill needs simdjson 3.0 or later, which Debian 12 and Ubuntu 24.04 have. "
                      "Elsewhere, install one and name its prefix in CMAKE_PREFIX_PATH.")
endif()
