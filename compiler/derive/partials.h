// The derivative of each scalar operation. Reverse and forward mode both read this one table.
#pragma once

#include <span>
#include <vector>

#include "compiler/expr/build.h"

namespace settle::derive {

// A node changes by `slope` for each unit of change in `operand`, where `guard` holds. Elsewhere it does not
// change at all, even if the slope is not finite there. A null guard always holds.
struct Partial {
  ir::Expr operand;
  ir::Expr slope;
  ir::Expr guard = {};
};

// Empty for reads, draws, truth values and whatever else is piecewise constant.
std::vector<Partial> partials(ir::Expr e);

// A table of rules. A test can pass a faulty one, to see that a check notices.
using DerivativeRules = std::vector<Partial> (*)(ir::Expr);

// log(sum(exp(body))), shifted by the greatest term so that it cannot overflow.
ir::Expr log_sum_exp(std::span<const ir::Index> over, ir::Expr body);

// Whether `e` is the shift of a log_sum_exp. Any other shift gives the same value, so it has no derivative.
bool is_exponent_shift(ir::Expr e);

}  // namespace settle::derive
