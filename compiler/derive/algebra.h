// Small operations on expressions in which null stands for a structural zero.
#pragma once

#include "compiler/expr/rewrite.h"

namespace settle::derive {

inline ir::Expr plus(ir::Expr a, ir::Expr b) { return a && b ? a + b : a ? a : b; }
inline ir::Expr times(double factor, ir::Expr e) { return e && factor != 0 ? factor * e : ir::Expr{}; }
inline ir::Array to_array(const ir::Shape& shape, ir::Expr e) { return e ? ir::map(shape, e) : ir::Array{}; }
inline ir::Expr zero_like(ir::Expr e) { return ir::constant(*e->context, 0); }

inline ir::Expr is_nonzero(ir::Expr e) { return ir::apply(ir::Op::NotEqual, {e, zero_like(e)}); }

// The sum of an expression in axes(shape) over all of them.
inline ir::Expr sum_all(const ir::Shape& shape, ir::Expr e) {
  return ir::sum(ir::axes(*e->context, shape), e);
}

// Whether an array is defined by a body: a Map, a Reduce or a Scatter.
inline bool has_body(ir::Array array) { return static_cast<bool>(array->body); }

// The axes that the body of such an array may name.
inline std::vector<ir::Index> domain_axes(ir::Array array) {
  return ir::axes(*array->context, array->domain);
}

inline bool is_maximum(ir::Array array) {
  return array->kind == ir::ArrayKind::Reduce && array->reducer == ir::Reducer::Max;
}

// `value` where `guard` holds, and exactly 0 elsewhere. A null guard always holds.
inline ir::Expr guarded(ir::Expr guard, ir::Expr value) {
  return guard ? ir::where(guard, value, zero_like(value)) : value;
}

// What a read of an array would give if the array had another body.
inline ir::Expr read_with_body(ir::Expr read, ir::Expr body) {
  return ir::substitute_axes(ir::with_body(read->array, body), read->indices);
}

// Keeps an expression in an array of its own, with its numerical factor outside, where that can cancel.
inline ir::Expr stored(const ir::Shape& shape, ir::Expr e) {
  const auto [factor, rest] = ir::split_content(e);
  return rest ? factor * ir::read(ir::map(shape, rest)) : e;
}

// Replaces one node of `e`, and enters no array.
inline ir::Expr replaced(ir::Expr e, ir::Expr node, ir::Expr replacement) {
  struct Replacer : ir::Rewriter {
    ir::Expr from;
    ir::Expr to;
    ir::Expr rewrite(ir::Expr x) override {
      return x == from ? to : x->op == ir::Op::Read ? x : Rewriter::rewrite(x);
    }
  } replacer;
  replacer.from = node;
  replacer.to = replacement;
  return replacer(e);
}

}  // namespace settle::derive
