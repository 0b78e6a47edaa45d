// What can be checked about a phase, given as arrays in its units, parameters and inputs.
#pragma once

#include "compiler/derive/model.h"
#include "compiler/expr/rewrite.h"

namespace settle::derive {

// The rows of one unit array in the intrinsic gradient equation, which holds at every point:
//   τ T F = (τ - 1) T x + ∇E + (∂F/∂x)ᵀ T x
// With the usual τ = 1 it is (2.10) in Rolfe's thesis, and otherwise (A.22).
struct EquationRows {
  int unit = 0;
  ir::Array left;
  ir::Array right;
};

// Empty for a phase that has no T. The inputs that held errors induce are frozen at the point itself.
std::vector<EquationRows> intrinsic_gradient_equation(const Model& model, const Phase& phase);

// A scalar V whose stationary points are the fixed points, or null unless T is symmetric. Where T is positive
// definite and (1 + τ) > 0, small steps towards F never lower it. It reads the variables of held inputs.
ir::Array lyapunov_function(const Model& model, const Phase& phase);

// Replaces the variable of each held input by its value.
ir::Substitution held_values(const Phase& phase);

}  // namespace settle::derive
