// What a file may hold. docs/data.md lists these.
#pragma once

#include <cstddef>
#include <string>

namespace settle::data {

inline constexpr size_t kMaxRank = 32;
inline constexpr size_t kMaxArrays = 10'000;
inline constexpr size_t kMaxJsonBytes = 100'000'000;  // the safetensors package's limit on a header
inline constexpr size_t kMaxNpyHeaderBytes = 10'000;  // NumPy's own limit
inline constexpr size_t kMaxCsvColumns = 1'000'000;
inline constexpr int kMaxRowsBeforeHeader = 20;  // not counting empty ones

// In bytes: the least of the machine's memory, a container's limit and `ulimit -v`.
double memory_limit();
std::string format_mebibytes(double bytes);

// Throws DataError if this is over the limit, so that a size is refused before it is allocated. Otherwise the
// allocation would succeed, and the process would be killed once it had filled the machine.
void require_memory(double bytes);

}  // namespace settle::data
