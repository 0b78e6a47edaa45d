# A project of its own, which needs Settle to be installed:
#   cmake -S . -B build && cmake --build build && build/ahead_of_time && build/just_in_time curve.ign
cmake_minimum_required(VERSION 3.22)
project(SettleEmbedding LANGUAGES C CXX)

find_package(Settle 0.1 REQUIRED)

settle_add_network(curve curve.ign --batch 64)
add_executable(ahead_of_time ahead_of_time.c)
target_link_libraries(ahead_of_time PRIVATE curve m)

find_package(Eigen3 REQUIRED NO_MODULE)
add_executable(just_in_time just_in_time.cpp)
target_link_libraries(just_in_time PRIVATE Settle::api Eigen3::Eigen)
