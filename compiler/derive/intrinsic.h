// The core: from a potential and errors to the slopes of g + g_E, by the units and by everything else.
#pragma once

#include "compiler/derive/error_potential.h"
#include "compiler/derive/lower.h"
#include "compiler/expr/rewrite.h"

namespace settle::derive {

class IntrinsicNetwork {
 public:
  // phase.pairings must be set. Faults and warnings go to `diagnostics`; after a fault the results are
  // unsound.
  IntrinsicNetwork(const Model& model, Phase& phase, Lowering& lowering, ir::Substitution& clamps,
                   DerivativeRules rules, std::vector<dsl::Diagnostic>& diagnostics);

  // A term that is of degree 1 by construction, with the clamps applied.
  void add_potential(ir::Expr term);

  // Takes in the phase's statements, and sets its objective, potential, held inputs and notes on errors.
  void add_statements();

  // ∇(g + g_E), following Model::units.
  std::vector<ir::Expr> unit_slopes();

  // g + g_E, whose partial derivatives by parameters and inputs are the gradient.
  ir::Expr learning_potential() const { return potential_ + held_error_; }

 private:
  void add_checked_potential(const dsl::Term& term);
  void add_error(const dsl::Term& term);
  void add_held_error(const dsl::Term& term);
  void induce_held_inputs();

  const Model& model_;
  Phase& phase_;
  Lowering& lowering_;
  ir::Substitution& clamps_;
  DerivativeRules rules_;
  std::vector<dsl::Diagnostic>& diagnostics_;
  std::vector<ir::Array> units_;
  Degrees degrees_;
  ErrorSolver solver_;
  ir::Expr potential_;
  ir::Expr surrogate_;
  ir::Expr error_;
  ir::Expr held_error_;
};

}  // namespace settle::derive
