// Short names for the scalar logic of solvers, and what a precision can hold.
#pragma once

#include <limits>

#include "compiler/expr/build.h"
#include "compiler/graph/request.h"

namespace settle::graph {

struct Limits {
  double epsilon;
  double tiny;  // keeps 0 / 0 out of a relative residual
  double huge;  // an array this large has diverged
};

inline Limits limits_of(Precision precision) {
  if (precision == Precision::F64) return {0x1p-52, 1e-300, 1e100};
  return {0x1p-23, 1e-37, 1e18};
}

// Both pass a NaN on.
inline ir::Expr larger(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::Max, {a, b}); }
inline ir::Expr smaller(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::Min, {a, b}); }
inline ir::Expr larger(ir::Expr a, double b) { return larger(a, number(a, b)); }
inline ir::Expr smaller(ir::Expr a, double b) { return smaller(a, number(a, b)); }

// Both are false for a NaN.
inline ir::Expr below(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::Less, {a, b}); }
inline ir::Expr at_most(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::LessEqual, {a, b}); }
inline ir::Expr below(ir::Expr a, double b) { return below(a, number(a, b)); }
inline ir::Expr at_most(ir::Expr a, double b) { return at_most(a, number(a, b)); }
inline ir::Expr is_finite(ir::Expr size) { return below(size, std::numeric_limits<double>::infinity()); }

inline ir::Expr both(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::And, {a, b}); }
inline ir::Expr either(ir::Expr a, ir::Expr b) { return ir::apply(ir::Op::Or, {a, b}); }
inline ir::Expr negated(ir::Expr a) { return ir::apply(ir::Op::Not, {a}); }

}  // namespace settle::graph
