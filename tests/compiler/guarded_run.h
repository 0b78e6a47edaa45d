// Runs a kernel so that any stray access shows.
#pragma once

#include "compiler/interpret/interpret.h"
#include "runtime/core/settle_runtime.h"

namespace settle::test {

// Each array and the workspace touch a page that faults: after them for an odd number of threads, and else
// before. The workspace and the outputs start as NaN, and arrays that the kernel may not write are read-only.
interpret::Arrays run_guarded(const settle_kernel& kernel, const interpret::Arrays& given, int64_t batch,
                              int threads);

}  // namespace settle::test
