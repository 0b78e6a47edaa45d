#include "compiler/derive/equation.h"

#include "compiler/derive/algebra.h"
#include "compiler/derive/differentiate.h"
#include "compiler/derive/lower.h"
#include "compiler/derive/pairing.h"

namespace settle::derive {

std::vector<EquationRows> intrinsic_gradient_equation(const Model& model, const Phase& phase) {
  if (phase.pairings.empty()) return {};
  const std::vector<ir::Array> units = unit_variables(model);
  const int count = static_cast<int>(units.size());
  const ir::Expr zero = ir::constant(*model.context, 0);

  // ∇E + (∂F/∂x)ᵀ y is the gradient of E + y F. A variable stands for y = T x until that has been taken.
  std::vector<ir::Array> next(count);
  std::unordered_map<ir::Array, ir::Array> frozen;
  ir::Expr total = ir::read(phase.objective);
  for (int k = 0; k < count; ++k) {
    next[k] = phase.rules[k].next;
    const ir::Expr paired = paired_value(phase.pairings, k, units);
    if (!paired) continue;
    const ir::Shape& shape = units[k]->shape;
    const ir::Array y =
        ir::variable(*model.context, "paired/" + units[k]->name, ir::Role::Input, shape, true);
    frozen[y] = ir::map(shape, paired);
    total = total + sum_all(shape, ir::read(y) * ir::read(next[k]));
  }
  const std::vector<ir::Expr> slopes = gradient(total, units);

  for (const HeldInput& held : phase.held) frozen[held.variable] = held.value;
  ir::Substitution thaw(std::move(frozen));
  const double tau = dsl::to_double(phase.slack);
  std::vector<EquationRows> rows;
  for (int k = 0; k < count; ++k) {
    if (!next[k]) continue;
    const ir::Expr left = plus(zero, times(tau, paired_value(phase.pairings, k, next)));
    const ir::Expr right =
        plus(plus(zero, slopes[k]), times(tau - 1, paired_value(phase.pairings, k, units)));
    rows.push_back({k, ir::map(units[k]->shape, thaw(left)), ir::map(units[k]->shape, thaw(right))});
  }
  return rows;
}

ir::Array lyapunov_function(const Model& model, const Phase& phase) {
  if (phase.pairings.empty() || !is_symmetric(phase.pairings)) return {};
  // With slack, F - x is already (Tᵀ + τT)⁻¹ ∇(g + g_E).
  if (phase.slack != ir::Rational(1)) return phase.potential;
  ir::Expr value = ir::read(phase.potential);
  const std::vector<ir::Array> units = unit_variables(model);
  for (int k = 0; k < std::ssize(units); ++k) {
    const ir::Expr paired = paired_value(phase.pairings, k, units);
    if (paired) value = value - sum_all(units[k]->shape, ir::read(units[k]) * paired);
  }
  return ir::map({}, value);
}

ir::Substitution held_values(const Phase& phase) {
  std::unordered_map<ir::Array, ir::Array> values;
  for (const HeldInput& held : phase.held) values[held.variable] = held.value;
  return ir::Substitution(std::move(values));
}

}  // namespace settle::derive
