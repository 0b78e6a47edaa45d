# Settings and helpers that every folder shares.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Never -ffast-math: it folds away tests for NaN, and changes the host process's handling of denormals.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# lld links LLVM's archives several times faster than the default linker.
find_program(SETTLE_LLD ld.lld-19)
if(SETTLE_LLD)
  add_link_options($<$<LINK_LANG_AND_ID:CXX,Clang>:--ld-path=${SETTLE_LLD}>)
endif()

find_package(fmt REQUIRED)

# A precompiled header fits one level of optimisation. Other builds than the release mix levels within a library.
if(NOT CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O2")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# settle_precompile(NAME HEADER...) makes a target whose precompiled header others reuse.
function(settle_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_headers.h ${ARGN})
endfunction()
settle_precompile(settle_headers)

# settle_library(NAME FOLDER DEPENDENCY...) makes a static library of the C++ sources in a folder.
function(settle_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC fmt::fmt ${ARGN})
  target_precompile_headers(${name} REUSE_FROM settle_headers)
endfunction()
