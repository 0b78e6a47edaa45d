// The memory that calls of a kernel take. It is known before any of it is allocated.
#pragma once

#include "runtime/core/settle_runtime.h"

namespace settle::train {

// In bytes, as doubles, since a product of sizes can overflow an integer.
struct Footprint {
  double shared = 0;      // parameters, gradients, the optimiser's state, and training's copy to fall back on
  double per_sample = 0;  // the batch's inputs and results
  double workspace = 0;

  double total() const { return shared + per_sample + workspace; }
};

Footprint footprint_of(const settle_kernel& kernel, int64_t batch, int threads);

// Throws DataError, with the size of each part, if the whole is more than the process can have.
void require_room(const settle_kernel& kernel, int64_t batch, int threads);

}  // namespace settle::train
