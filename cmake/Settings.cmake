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

# settle_library(NAME FOLDER DEPENDENCY...) makes a static library of the C++ sources in a folder.
function(settle_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE fmt::fmt ${ARGN})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC fmt::fmt ${ARGN})
endfunction()
