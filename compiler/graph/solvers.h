// One step of each solver, as the body of a loop. Stopping and recording are relax.h's.
#pragma once

#include "compiler/graph/loop_builder.h"
#include "compiler/graph/system.h"

namespace settle::graph {

struct Proposal {
  // F for each array that the test of convergence compares with its value before the step; null for others.
  State target;
  State next;
  // If not empty, the state to end at in place of the one before the step, should the test pass.
  State settled;
};

// A solver may add carries of its own to `loop`.
Proposal solver_step(const System& system, LoopBuilder& loop, const State& state);

}  // namespace settle::graph
