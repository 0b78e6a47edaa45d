# find_package(Settle) gives:
#   Settle::settle    the tool
#   Settle::runtime   the thin C runtime, which is all that a compiled network needs
#   Settle::api       the C++ API, which compiles at run time
include(CMakeFindDependencyMacro)
enable_language(C)
find_dependency(OpenMP COMPONENTS C)
include(${CMAKE_CURRENT_LIST_DIR}/SettleTargets.cmake)

# settle_add_network(NAME FILE [OPTION...] [LOAD FILE...] [DEPENDS FILE...]) compiles a .ign file into the static
# library NAME, with the header NAME.h. The options go to `settle compile`. The code is for the machine that builds it,
# unless they name a CPU. LOAD names parameters to store in it, and DEPENDS the files that the program uses.
function(settle_add_network name file)
  cmake_parse_arguments(PARSE_ARGV 2 network "" "" "LOAD;DEPENDS")
  list(TRANSFORM network_LOAD PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  list(TRANSFORM network_LOAD PREPEND --load= OUTPUT_VARIABLE loads)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.settle)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/${name}.o ${folder}/${name}.h
    COMMAND Settle::settle compile ${file} -o ${folder}/${name}.o ${network_UNPARSED_ARGUMENTS} ${loads}
    DEPENDS ${file} ${network_LOAD} ${network_DEPENDS} Settle::settle
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the network ${name}"
    VERBATIM)
  add_library(${name} STATIC ${folder}/${name}.o ${folder}/${name}.h)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} PUBLIC ${folder})
  target_link_libraries(${name} PUBLIC Settle::runtime)
endfunction()
