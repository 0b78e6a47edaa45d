// Small operations on expressions in which null stands for a structural zero.
#pragma once

#include "compiler/expr/rewrite.h"

namespace settle::derive {

inline ir::Expr plus(ir::Expr a, ir::Expr b) { return a && b ? a + b : a ? a : b; }
inline ir::Expr times(double factor, ir::Expr e) { return e && factor != 0 ? factor * e : ir::Expr{}; }
inline ir::Array to_array(const ir::Shape& shape, ir::Expr e) { return e ? ir::map(shape, e) : ir::Array{}; }
inline ir::Expr zero_like(ir::Expr e) { return ir::constant(*e->context, 0); }

// The sum of an expression in axes(shape) over all of them.
inline ir::Expr sum_all(const ir::Shape& shape, ir::Expr e) {
  return ir::sum(ir::axes(*e->context, shape), e);
}

// Whether an array is defined by a body: a Map, a Reduce or a Scatter.
inline bool has_body(ir::Array array) { return static_cast<bool>(array->body); }

// The axes that the body of such an array may name.
inline std::vector<ir::Index> domain_axes(ir::Array array) {
  return ir::axes(*array->context, array->kind == ir::ArrayKind::Map ? array->shape : array->domain);
}

struct Scaled {
  double factor;
  ir::Expr rest;
};

// Takes out the number that all the terms of `e` share, so that it can cancel against others.
Scaled split_factor(ir::Expr e);

// `value` where `guard` holds, and exactly 0 elsewhere. A null guard always holds.
ir::Expr guarded(ir::Expr guard, ir::Expr value);

}  // namespace settle::derive
