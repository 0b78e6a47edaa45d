find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(settle ${sources})
target_link_libraries(settle PRIVATE settle_api settle_report CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# CLI11 takes far longer to optimise than it could ever take to run.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS SETTLE_VERSION="${PROJECT_VERSION}")

option(SETTLE_MPI "Train across processes, if MPI is installed" ON)
if(SETTLE_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(SETTLE_MPI AND MPI_C_FOUND)
  add_library(settle_mpi MODULE mpi/mpi_team.cpp)
  target_include_directories(settle_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(settle_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(settle_mpi PRIVATE MPI::MPI_C)
  set_target_properties(settle_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/settle)
  set_target_properties(settle PROPERTIES BUILD_RPATH $ORIGIN/../lib/settle INSTALL_RPATH $ORIGIN/../lib/settle)
  add_dependencies(settle settle_mpi)
endif()
