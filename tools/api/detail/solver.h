// A caller's changes to the program's solvers: those that need new code, and those that are only settings.
#pragma once

#include "dsl/program.h"
#include "tools/api/options.h"

namespace settle::detail {

struct SolverShape {
  dsl::Method method = dsl::Method::Default;
  std::optional<int64_t> steps;
  bool damps = false;  // a rate of 1 assigns, and has no setting
  auto operator<=>(const SolverShape&) const = default;
};

// Throws UsageError.
void check_solver_options(const SolverOptions& options);

SolverShape shape_of(const dsl::Solver& solver, const SolverOptions& options);

// For each phase; empty if they are the program's own.
std::vector<SolverShape> solver_shapes(const dsl::Program& program, const SolverOptions& options);

// Gives the program the options' solvers, ready to be compiled.
void reshape_solvers(dsl::Program& program, const SolverOptions& options);

// A kernel's settings under the options. Throws UsageError for one that it does not have, or for a tolerance
// that `type` cannot reach.
train::Settings solver_settings(const dsl::Program& program, train::Settings settings,
                                const SolverOptions& options, RealType type);

}  // namespace settle::detail
