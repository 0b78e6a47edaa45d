# find_package(Settle) gives:
#   Settle::settle    the tool
#   Settle::runtime   the thin C runtime, which is all that a compiled network needs
#   Settle::api       the C++ API, which compiles at run time
include(CMakeFindDependencyMacro)
enable_language(C)
find_dependency(OpenMP COMPONENTS C)
include(${CMAKE_CURRENT_LIST_DIR}/SettleTargets.cmake)

# settle_add_network(NAME FILE [OPTION...]) compiles a .ign file into the static library NAME, with the header
# NAME.h. The options go to `settle compile`. The code is for the machine that builds it, unless they name a CPU.
function(settle_add_network name file)
  cmake_path(ABSOLUTE_PATH file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.settle)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/${name}.o ${folder}/${name}.h
    COMMAND Settle::settle compile ${file} -o ${folder}/${name}.o ${ARGN}
    DEPENDS ${file} Settle::settle
    COMMENT "Compiling the network ${name}"
    VERBATIM)
  add_library(${name} STATIC ${folder}/${name}.o ${folder}/${name}.h)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} PUBLIC ${folder})
  target_link_libraries(${name} PUBLIC Settle::runtime)
endfunction()
