# Nothing here links LLVM or the compiler.
find_package(OpenMP REQUIRED COMPONENTS C)
add_library(settle_runtime STATIC core/run.c core/random.c)
target_include_directories(settle_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/core>
                                                 $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(settle_runtime PRIVATE OpenMP::OpenMP_C)

find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
# Debian ships no usable CMake package for these two.
find_library(SETTLE_LIBZIP zip REQUIRED)
find_library(SETTLE_LIBCSV csv REQUIRED)
settle_library(settle_data data ZLIB::ZLIB nlohmann_json::nlohmann_json ${SETTLE_LIBZIP} ${SETTLE_LIBCSV})
# Its loops visit every pixel of a data set, which takes seconds without optimisation.
set_source_files_properties(data/formats/elements.cpp data/tensor.cpp PROPERTIES COMPILE_OPTIONS -O2)

find_package(Eigen3 REQUIRED NO_MODULE)
settle_library(settle_train train settle_data settle_runtime Eigen3::Eigen)
# These run for each weight or sample, so a quick build would be slow to train without optimisation.
set_source_files_properties(train/spectral.cpp train/parameters.cpp train/tally.cpp train/runner.cpp train/batches.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
