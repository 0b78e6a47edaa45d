// The relaxation of one phase, from its starting state to its last.
#pragma once

#include <optional>

#include "compiler/graph/convergence.h"

namespace settle::graph {

struct Relaxation {
  State state;
  ir::Index last_step;  // what `step` means at the end
  ir::Expr steps;
  std::optional<Verdict> verdict;      // only under a tolerance: judging fixed steps is extra work
  std::vector<ir::Output> recordings;  // reports made at each step, and traces
};

Relaxation relax(const System& system, State start, Precision precision, int trace_steps);

}  // namespace settle::graph
