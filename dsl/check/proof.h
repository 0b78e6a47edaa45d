// Proves a subscript in range from the ranges of its variables and the conditions that enclose it.
#pragma once

#include <vector>

#include "dsl/program.h"

namespace settle::dsl {

// A condition of a `where`, and the branch that was taken.
struct Assumption {
  const Expr* condition = nullptr;
  bool holds = true;
};

struct Interval {
  int64_t low = 0;
  int64_t high = 0;
};

// The values that a subscript takes under no condition, in a phase of `steps` steps.
Interval span_of(const Program& program, const Subscript& subscript, int64_t steps);

// Whether it lies in 0..extent-1 wherever the assumptions hold. Conditions that are not affine tell nothing.
// Takes what it does from `effort`, and gives up at 0.
bool prove_in_range(const Program& program, const Subscript& subscript, int64_t extent, int64_t steps,
                    const std::vector<Assumption>& assumptions, int64_t& effort);

}  // namespace settle::dsl
