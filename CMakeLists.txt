cmake_minimum_required(VERSION 3.22)
project(Settle VERSION 0.1.0 LANGUAGES C CXX)

option(SETTLE_TESTS "Build the tests" ON)
option(SETTLE_PYTHON "Build the Python package, for a Python that has nanobind" OFF)

include(cmake/Settings.cmake)

# Each folder depends only on those above it.
add_subdirectory(runtime)
add_subdirectory(dsl)
add_subdirectory(compiler)
add_subdirectory(tools)

include(cmake/Install.cmake)

if(SETTLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
