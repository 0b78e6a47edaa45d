#pragma once

#include "compiler/schedule/routine.h"

namespace settle::schedule {

// Takes the results of a block, each with its place relative to the block's first element.
using ResultSink = std::function<void(const PerDimension<int64_t>& place, Value result)>;

// Works out one block of a reduction in registers. `corner` is the block's first element.
void emit_reduction(RoutineBuilder& routine, const Group& group, const Reduction& reduction,
                    const PerDimension<Coordinate>& corner, const ResultSink& sink);

}  // namespace settle::schedule
