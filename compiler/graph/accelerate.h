// Anderson's method and Newton's. Both add to the damped step a jump that a linear model of F suggests, and
// share the safeguards: each sample takes back a step that went wrong, and falls back on damped steps.
#pragma once

#include "compiler/graph/solvers.h"

namespace settle::graph {

Proposal accelerated_step(const System& system, LoopBuilder& loop, const State& state, Precision precision);

}  // namespace settle::graph
