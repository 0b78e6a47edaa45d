# The only folder that sees LLVM. Its archives are linked in, because loading the shared library takes longer
# than most commands do, and because two shared copies of LLVM in one Python process clash.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_package(Threads REQUIRED)
llvm_map_components_to_libnames(llvm_libraries orcjit scalaropts x86codegen aarch64codegen)

settle_library(settle_backend . settle_loops settle_emit_c)
target_include_directories(settle_backend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(settle_backend PRIVATE ${llvm_libraries} Threads::Threads)
# LLVM's inline functions must be compiled as they were for its archives.
target_compile_definitions(settle_backend PRIVATE $<$<NOT:$<BOOL:${LLVM_ENABLE_ASSERTIONS}>>:NDEBUG>)
# A shared library hides its LLVM. In an executable, that would hide a sanitizer's malloc and free too.
set(is_library "$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>")
target_link_options(settle_backend INTERFACE LINKER:--gc-sections LINKER:--as-needed
                                             "$<${is_library}:LINKER:--exclude-libs,ALL>")
# LLVM's headers take far longer to compile than this code does, so read them once.
set_target_properties(settle_backend PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")

# The object cache must not serve code from another version of the back end.
file(GLOB inputs CONFIGURE_DEPENDS *.h *.cpp ../loops/*.h ../loops/*.cpp ${PROJECT_SOURCE_DIR}/runtime/core/*.h)
add_custom_command(
  OUTPUT backend_digest.h
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${inputs}" -DMACRO=SETTLE_BACKEND_DIGEST -DOUTPUT=backend_digest.h
          -P ${PROJECT_SOURCE_DIR}/cmake/WriteDigest.cmake
  DEPENDS ${inputs}
  VERBATIM)
target_sources(settle_backend PRIVATE backend_digest.h)
target_include_directories(settle_backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(settle_backend PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
