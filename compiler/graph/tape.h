// The vector-Jacobian product of a chain of relaxations.
//
// A fixed point x = F(x) passes a cotangent v back through u = v + (∂F/∂x)ᵀ u, which the phase's own solver
// relaxes. Fixed steps need not end at a fixed point, so they are written out and differentiated as they are.
#pragma once

#include <deque>
#include <span>

#include "compiler/graph/relax.h"

namespace settle::graph {

// Values on the tape name a fixed point by variables, which can be differentiated by. They are replaced last.
class Tape {
 public:
  explicit Tape(Precision precision) : precision_(precision) {}

  // The state that a phase ends at. Throws dsl::CompileError for fixed steps that cannot be written out.
  State record(const System& system, State start);

  // The gradients by `sources` of the last phase's `outputs` (reports, or "objective") times the inputs
  // cotangent/OUTPUT, and how each solve ended. A report at each step needs fixed steps.
  std::vector<ir::Output> pull_back(const std::vector<std::string>& outputs,
                                    std::span<const ir::Array> sources);

 private:
  struct Stage {
    System system;
    State end;
    ir::Index last_step;
    std::vector<State> path;         // under fixed steps: the state after each
    std::vector<int> solved;         // under a tolerance: the units whose `end` is a variable
    std::optional<Verdict> verdict;  // likewise
    ir::Expr steps;

    ir::Array at_end(ir::Array array) const { return system.at(end, last_step)(system.resolved(array)); }
  };

  void write_out_steps(Stage& stage) const;
  void find_fixed_point(Stage& stage);
  ir::Expr weighted_output(const std::string& name) const;
  ir::Expr solve_adjoint(Stage& stage, ir::Expr total);
  ir::Array stand_in(const std::string& name, ir::Array value);

  Precision precision_;
  std::deque<Stage> stages_;
  std::unordered_map<ir::Array, ir::Array> known_;
};

}  // namespace settle::graph
