#pragma once

#include "compiler/schedule/routine.h"

namespace settle::schedule {

// Where the results of a block are kept, by their places relative to its first element.
struct Results {
  Value pointer = -1;
  std::function<Value(const PerDimension<int64_t>& place)> offset;
};

// Works out one block of a reduction in registers. `corner` is the block's first element. One that skips
// zeros takes only the stretch of its steps that starts at `stretch`, and adds to the results.
void emit_reduction(RoutineBuilder& routine, const Group& group, const Reduction& reduction,
                    const PerDimension<Coordinate>& corner, const Results& results, Value stretch);

// The number of steps of a reduction over one dimension.
Value count_of_steps(RoutineBuilder& routine, ir::Array array);

}  // namespace settle::schedule
