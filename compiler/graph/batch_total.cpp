#include "compiler/graph/batch_total.h"

#include <algorithm>
#include <bit>

#include "compiler/expr/rewrite.h"

namespace settle::graph {

using ir::Array;
using ir::Expr;
using ir::Op;

namespace {

bool is_linear_in_its_body(Array array) { return array->body && array->reducer == ir::Reducer::Sum; }

}  // namespace

Array BatchTotal::operator()(Array array) {
  if (const auto found = totals_.find(array); found != totals_.end()) return found->second;
  Expr sum;
  if (!is_linear_in_its_body(array)) {
    sum = total(ir::read(array), {});
  } else if (array->kind == ir::ArrayKind::Reduce) {
    sum = total(array->body, ir::reduced_axes(array));
  } else {
    sum = ir::with_body(array, total(array->body, {}));
  }
  return totals_[array] = ir::map(array->shape, sum);
}

Expr BatchTotal::masked(Expr factor) {
  if (factor->op != Op::Read) factor = ir::enclose(factor);
  const Expr zero = ir::constant(*factor->context, 0);
  if (factor->op != Op::Read) return ir::where(counts_, factor, zero);
  factors_.push_back(factor->array);
  return ir::read(ir::map(factor->array->shape, ir::where(counts_, ir::read(factor->array), zero)),
                  factor->indices);
}

// A factor joins one that has all of its axes, so that as few arrays as possible are kept for the whole
// batch.
Expr BatchTotal::masked_product(std::vector<Expr> factors) {
  if (factors.empty()) return counts_;
  std::ranges::sort(factors, {}, [](Expr e) { return std::pair(std::popcount(e->axes), e.id()); });
  Expr product = ir::constant(*counts_->context, 1);
  for (auto factor = factors.begin(); factor != factors.end(); ++factor) {
    const auto covers = [&](Expr other) { return ((*factor)->axes & ~other->axes) == 0; };
    const auto host = std::find_if(factor + 1, factors.end(), covers);
    if (host == factors.end()) {
      product = product * masked(*factor);
    } else {
      *host = *host * *factor;
    }
  }
  return product;
}

Expr BatchTotal::total(Expr e, const std::vector<ir::Index>& over) {
  ir::Context& context = *e->context;
  if (e->per_sample && e->op == Op::Add) {
    Expr sum = e->value * total(ir::constant(context, 1), over);
    for (size_t k = 0; k < e->operands.size(); ++k)
      sum = sum + e->coefficients[k] * total(e->operands[k], over);
    return sum;
  }
  if (e->per_sample && e->op == Op::Where && !e->operands[0]->per_sample) {
    // Axes that the condition does not name can be summed within the branches.
    std::vector<ir::Index> outer;
    std::vector<ir::Index> inner;
    for (ir::Index axis : over) (axis->axes & e->operands[0]->axes ? outer : inner).push_back(axis);
    return ir::sum(outer,
                   ir::where(e->operands[0], total(e->operands[1], inner), total(e->operands[2], inner)));
  }
  if (e->per_sample && e->op == Op::Read && is_linear_in_its_body(e->array)) {
    return ir::sum(over, ir::read((*this)(e->array), e->indices));
  }
  if (ir::is_constant(e, 0)) return e;

  std::vector<Expr> own;
  Expr shared = ir::constant(context, 1);
  for (Expr factor : ir::factors_of(e)) {
    if (factor->per_sample) {
      own.push_back(factor);
    } else {
      shared = shared * factor;
    }
  }
  std::vector<ir::Index> outer;
  std::vector<ir::Index> inner;
  for (ir::Index axis : over) (axis->axes & shared->axes ? outer : inner).push_back(axis);
  const bool can_go_deeper = own.size() == 1 && own[0] != e;
  return ir::sum(outer,
                 shared * (can_go_deeper ? total(own[0], inner) : ir::batch_sum(inner, masked_product(own))));
}

}  // namespace settle::graph
