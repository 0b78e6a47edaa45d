# Debian ships no CMake package for it.
find_library(SETTLE_LIBXXHASH xxhash REQUIRED)
settle_library(settle_api api settle_driver settle_train settle_interpret ${SETTLE_LIBXXHASH})

add_subdirectory(report)
add_subdirectory(cli)
if(SETTLE_PYTHON)
  add_subdirectory(python)
endif()

add_executable(settle-peak bench/peak.cpp)
target_link_libraries(settle-peak PRIVATE settle_backend)
add_executable(settle-solvers bench/solvers.cpp)
target_link_libraries(settle-solvers PRIVATE settle_api)
