settle_library(settle_dsl .)

# The standard library goes into the binary, so that an installed compiler has no files to find.
file(GLOB library_files CONFIGURE_DEPENDS std/*.ign)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_files})
foreach(path IN LISTS library_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND library_entries "{\"${name}\", R\"ign(${text})ign\"},\n")
endforeach()
configure_file(library.cpp.in library.cpp @ONLY)
target_sources(settle_dsl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/library.cpp)
