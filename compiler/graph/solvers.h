// One step of each solver, as the body of a loop. Stopping and recording are relax.h's.
#pragma once

#include "compiler/graph/loop_builder.h"
#include "compiler/graph/request.h"
#include "compiler/graph/system.h"

namespace settle::graph {

struct Proposal {
  // The state that the step starts from: the loop's own, unless the solver takes back the step before. The
  // test of convergence judges it, and a sample that stops ends at it.
  State base;
  State target;  // F, for each iterated array; null for others
  State next;
  // If not null, whether the solver knows the fixed point to be far off, however small the residual is.
  ir::Expr is_far;
};

// What the solver makes of a phase's starting state, before its loop.
State solver_start(const System& system, const State& state);

// A solver may add carries of its own to `loop`.
Proposal solver_step(const System& system, LoopBuilder& loop, const State& state, Precision precision);

}  // namespace settle::graph
