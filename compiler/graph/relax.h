// The relaxation of one phase, from its starting state to its last.
#pragma once

#include <optional>

#include "compiler/graph/convergence.h"

namespace settle::graph {

// Where a phase of fixed steps first met a value that is not finite.
struct Fault {
  ir::Expr happened;
  ir::Expr step;  // the number of steps, if it did not
  ir::Expr unit;
};

struct Relaxation {
  State state;
  ir::Index last_step;  // what `step` means at the end
  ir::Expr steps;
  std::optional<Verdict> verdict;      // only under a tolerance: judging fixed steps is extra work
  std::optional<Fault> fault;          // only if fixed steps are watched
  std::vector<ir::Output> recordings;  // reports made at each step, and traces
};

Relaxation relax(const System& system, State start, Precision precision, int trace_steps,
                 bool watches = false);

}  // namespace settle::graph
