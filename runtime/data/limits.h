// What a file may hold. docs/data.md lists these.
#pragma once

#include <cstddef>

namespace settle::data {

inline constexpr size_t kMaxRank = 32;
inline constexpr size_t kMaxArrays = 10'000;
inline constexpr size_t kMaxJsonBytes = 100'000'000;  // the safetensors package's limit on a header
inline constexpr size_t kMaxNpyHeaderBytes = 10'000;  // NumPy's own limit
inline constexpr size_t kMaxCsvColumns = 1'000'000;
inline constexpr int kMaxRowsBeforeHeader = 20;  // not counting empty ones

// Throws DataError if this is more than the machine has, so that a size is refused before it is allocated.
void require_memory(size_t bytes);

}  // namespace settle::data
