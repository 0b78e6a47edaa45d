#include "runtime/train/footprint.h"

#include <span>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::train {

Footprint footprint_of(const settle_kernel& kernel, int64_t batch, int threads) {
  const auto samples = static_cast<double>(batch);
  Footprint footprint{.workspace = static_cast<double>(settle_workspace_bytes(&kernel, 0, threads)) +
                                   static_cast<double>(kernel.row_bytes) * (samples + SETTLE_ROW_PADDING)};
  for (const settle_array& array : std::span(kernel.arrays, kernel.array_count)) {
    const bool is_trained = array.written != 0 && array.role != SETTLE_OUTPUT;
    double bytes = kernel.real_bytes * (is_trained ? 2 : 1);
    for (const int64_t extent : std::span(array.shape, array.rank)) bytes *= static_cast<double>(extent);
    if (array.per_sample != 0) {
      footprint.per_sample += bytes * samples;
    } else {
      footprint.shared += bytes;
    }
  }
  return footprint;
}

void require_room(const settle_kernel& kernel, int64_t batch, int threads) {
  const Footprint footprint = footprint_of(kernel, batch, threads);
  try {
    data::require_memory(footprint.total());
  } catch (const data::DataError& error) {
    data::fail(
        "{}\n  weights and what learning keeps of them: {}\n  inputs and results, at batch {}: {}\n"
        "  workspace, with threads = {}: {}\n  hint: try smaller arrays, a smaller batch or fewer threads",
        error.what(), data::format_mebibytes(footprint.shared), batch,
        data::format_mebibytes(footprint.per_sample), threads, data::format_mebibytes(footprint.workspace));
  }
}

}  // namespace settle::train
