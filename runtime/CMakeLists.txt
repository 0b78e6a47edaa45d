# Nothing here links LLVM or the compiler.
find_package(OpenMP REQUIRED COMPONENTS C)
add_library(settle_runtime STATIC core/run.c core/random.c)
target_include_directories(settle_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/core>
                                                 $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(settle_runtime PRIVATE OpenMP::OpenMP_C)

settle_library(settle_data data)
settle_library(settle_train train settle_data settle_runtime)
