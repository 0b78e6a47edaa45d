find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(settle_test_main STATIC support/main.cpp)
target_link_libraries(settle_test_main PUBLIC doctest::doctest)
target_compile_definitions(settle_test_main PUBLIC SETTLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

settle_precompile(settle_test_headers <doctest/doctest.h>)
target_compile_options(settle_test_headers PRIVATE -O0)
# A precompiled header fits only code of its own kind, and the tests are programs, not libraries.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set_target_properties(settle_test_headers PROPERTIES POSITION_INDEPENDENT_CODE OFF)

# settle_tests(FOLDER LIBRARY...) makes the doctest program test_FOLDER.
function(settle_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE settle_test_main ${ARGN})
  # The time goes into building tests, not into running their own code.
  target_compile_options(test_${folder} PRIVATE -O0)
  target_precompile_headers(test_${folder} REUSE_FROM settle_test_headers)
  add_test(NAME ${folder} COMMAND test_${folder})
  set_tests_properties(${folder} PROPERTIES LABELS cpp)
endfunction()

settle_tests(runtime settle_runtime)
settle_tests(data settle_data)
settle_tests(train settle_train)
settle_tests(dsl settle_dsl)
settle_tests(derive settle_derive settle_interpret nlohmann_json::nlohmann_json)
settle_tests(backend settle_backend ${CMAKE_DL_LIBS})
target_compile_definitions(test_backend PRIVATE SETTLE_C_COMPILER="${CMAKE_C_COMPILER}"
                                                SETTLE_RUNTIME_LIBRARY="$<TARGET_FILE:settle_runtime>")
# The preset `tsan` runs only these, as the others link the runtime into programs that have no sanitizer.
add_test(NAME backend_threads COMMAND test_backend "--test-case=threads*,*among cores*")
settle_tests(compiler settle_api)
# It runs more threads than there may be cores, and they should not spin.
set_tests_properties(compiler PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
settle_tests(examples settle_api)
settle_tests(reliability settle_api)
settle_tests(solvers settle_api)
settle_tests(api settle_api nlohmann_json::nlohmann_json)
add_dependencies(test_api settle)
target_compile_definitions(test_api PRIVATE SETTLE_PROGRAM="$<TARGET_FILE:settle>"
                           $<$<TARGET_EXISTS:settle_mpi>:SETTLE_MPIEXEC="${MPIEXEC_EXECUTABLE}">)

# Built only on request, under the preset `fuzz`: see docs/reliability.md.
foreach(part data dsl)
  add_executable(${part}_fuzzer EXCLUDE_FROM_ALL fuzz/${part}_fuzzer.cpp)
  target_link_libraries(${part}_fuzzer PRIVATE settle_${part})
  target_link_options(${part}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()

# These run the built tool with compilers, a browser and other programs, as a user would.
find_package(Python3 3.11 REQUIRED)
foreach(subject native package report tutorial)
  add_test(NAME ${subject} COMMAND Python3::Interpreter -B -m unittest test_${subject}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/user)
  set_tests_properties(${subject} PROPERTIES ENVIRONMENT SETTLE_BUILD=${PROJECT_BINARY_DIR})
endforeach()
foreach(subject results accidents slips sizes)
  add_test(NAME ${subject} COMMAND Python3::Interpreter -B -m unittest test_${subject}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/reliability)
  set_tests_properties(
    ${subject} PROPERTIES ENVIRONMENT "SETTLE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/user")
endforeach()
