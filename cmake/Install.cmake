# What `cmake --install` and `cpack` deliver: the tool, the thin runtime, the C++ API and find_package(Settle).
set(CMAKE_INSTALL_DOCDIR share/doc/settle)  # Debian wants the name of the package
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One shared library holds the C++ API with all that it needs, so its users need no LLVM. It exports the symbols of
# the folders that its headers come from, and hides those of the archives.
add_library(settle_shared SHARED $<TARGET_OBJECTS:settle_api> $<TARGET_OBJECTS:settle_train>
                                 $<TARGET_OBJECTS:settle_data> $<TARGET_OBJECTS:settle_dsl>)
target_link_libraries(settle_shared PRIVATE settle_api)
target_compile_features(settle_shared INTERFACE cxx_std_20)
target_include_directories(settle_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/settle>)
set_target_properties(settle_shared PROPERTIES OUTPUT_NAME settle EXPORT_NAME api LINKER_LANGUAGE CXX
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

target_include_directories(settle_runtime INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(settle_runtime PROPERTIES EXPORT_NAME runtime)

install(TARGETS settle settle_runtime settle_shared EXPORT SettleTargets)
if(TARGET settle_mpi)
  install(TARGETS settle_mpi DESTINATION lib/settle)
endif()
install(FILES runtime/core/settle_runtime.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY examples TYPE DOC)

# The API's two headers, and each of ours that they reach.
set(pending tools/api/network.h tools/api/eigen.h)
set(installed_headers "")
while(pending)
  list(POP_FRONT pending header)
  list(APPEND installed_headers ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/settle/${folder})
  file(STRINGS ${header} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "\\1")
  list(APPEND pending ${includes})
  list(REMOVE_ITEM pending ${installed_headers})
endwhile()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${installed_headers})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Settle)
write_basic_package_version_file(SettleConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT SettleTargets NAMESPACE Settle:: DESTINATION ${package_folder})
install(FILES cmake/SettleConfig.cmake ${PROJECT_BINARY_DIR}/SettleConfigVersion.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Settle maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler for neural networks that settle to a fixed point")
set(CPACK_PACKAGE_DESCRIPTION "Derives a network's dynamics and gradient, and compiles both to native kernels.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "lld-19, libeigen3-dev")
include(CPack)
