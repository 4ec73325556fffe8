if(NOT TARGET tokenmill::tokenmill)
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/tokenmill-targets.cmake")
endif()
