# The package `settle`. It is laid out under python/ in the build folder, and the component `python` installs it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

set(package ${PROJECT_BINARY_DIR}/python/settle)
file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(settle_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(settle_python PRIVATE settle_api)
target_compile_definitions(settle_python PRIVATE SETTLE_VERSION="${PROJECT_VERSION}")
# Other packages bring LLVMs of their own, so the module exports nothing but its entry point.
target_link_options(settle_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
# nanobind's templates take longer to compile than this code does, so they are read once.
set_target_properties(settle_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      UNITY_BUILD ON UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
# Keeps nanobind's own sources from the linter.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB contents CONFIGURE_DEPENDS settle/*.py settle/*.pyi settle/py.typed)
list(APPEND contents ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/dsl/std)
file(MAKE_DIRECTORY ${package})
foreach(path IN LISTS contents)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

# The package comes with the command.
add_dependencies(settle_python settle)
if(SKBUILD)
  install(TARGETS settle_python DESTINATION settle COMPONENT python)
  install(TARGETS settle DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/dsl/std DESTINATION settle
          COMPONENT python PATTERN __pycache__ EXCLUDE)
endif()
