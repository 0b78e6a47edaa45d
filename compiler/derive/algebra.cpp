#include "compiler/derive/algebra.h"

#include <algorithm>
#include <cmath>

namespace settle::derive {

Scaled split_factor(ir::Expr e) {
  if (e->op != ir::Op::Add) return {1, e};
  const double factor = e->coefficients[0];
  auto shares = [&](double coefficient) { return std::abs(coefficient) == std::abs(factor); };
  if (!std::isnormal(factor) || !std::ranges::all_of(e->coefficients, shares)) return {1, e};
  if (e->value != 0 && !shares(e->value)) return {1, e};
  std::vector<ir::Expr> terms{ir::constant(*e->context, e->value / factor)};
  for (size_t k = 0; k < e->operands.size(); ++k)
    terms.push_back(e->coefficients[k] / factor * e->operands[k]);
  return {factor, ir::add(*e->context, terms)};
}

ir::Expr guarded(ir::Expr guard, ir::Expr value) {
  if (!guard) return value;
  auto [factor, rest] = split_factor(value);
  return factor * ir::where(guard, rest, zero_like(value));
}

}  // namespace settle::derive
