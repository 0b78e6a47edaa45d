// What a program may not exceed. They bound the time and the stack of every stage. docs/language.md lists
// them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace settle::dsl {

constexpr size_t kMaxSourceBytes = size_t{1} << 20;  // of all files together
constexpr size_t kMaxFiles = 64;
constexpr size_t kMaxNameBytes = 128;
constexpr int kMaxStatements = 4096;
constexpr size_t kMaxPhases = 64;
constexpr size_t kMaxArguments = 64;         // of a fn
constexpr int kMaxDepth = 400;               // of an expression, through fns and lets
constexpr int64_t kMaxOperations = 100'000;  // in the whole program, with each fn written out at each call
constexpr size_t kMaxRank = 8;
constexpr size_t kMaxNestedIndices = 24;
constexpr int64_t kMaxExtent = int64_t{1} << 24;
constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;
constexpr int64_t kMaxIterations = int64_t{1} << 48;   // of nested indices together
constexpr int64_t kMaxCoefficient = int64_t{1} << 26;  // in a subscript
constexpr size_t kMaxSubscriptTerms = 32;
constexpr int64_t kMaxSteps = 1'000'000'000;
constexpr int kMaxSolverMemory = 256;

}  // namespace settle::dsl
