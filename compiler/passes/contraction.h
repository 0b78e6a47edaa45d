// A sum of products seen from the expression that reads it.
#pragma once

#include <algorithm>
#include <optional>

#include "compiler/expr/rewrite.h"

namespace settle::passes {

struct Contraction {
  std::vector<ir::Index> over;  // the summed axes
  std::vector<ir::Expr> factors;
  bool over_batch = false;

  // The product of the factors for which `keep` holds.
  ir::Expr product(auto keep) const {
    std::vector<ir::Expr> kept;
    std::ranges::copy_if(factors, std::back_inserter(kept), keep);
    return ir::multiply(*factors[0]->context, kept);
  }
  ir::Expr shared_part() const {
    return product([](ir::Expr factor) { return !factor->per_sample; });
  }
  ir::Expr sample_part() const {
    return product([](ir::Expr factor) { return factor->per_sample; });
  }
  ir::Expr sum(ir::Expr body) const { return over_batch ? ir::batch_sum(over, body) : ir::sum(over, body); }
};

// Opens a read of a sum, in the reader's axes. The summed axes get the positions from `first_free` on.
inline std::optional<Contraction> open_contraction(ir::Expr read, int first_free) {
  const ir::Array array = read->array;
  if (!array || array->kind != ir::ArrayKind::Reduce || array->reducer != ir::Reducer::Sum)
    return std::nullopt;
  if (!ir::are_distinct_axes(read->indices)) return std::nullopt;
  const ir::Shape summed(array->domain.begin() + std::ssize(array->shape), array->domain.end());
  Contraction contraction{ir::axes(*read->context, summed, first_free), {}, array->over_batch};
  std::vector<ir::Index> point = read->indices;
  point.insert(point.end(), contraction.over.begin(), contraction.over.end());
  contraction.factors = ir::factors_of(ir::substitute_axes(array->body, point));
  return contraction;
}

// Whether `e` names some of the axes at the first `count` positions.
inline bool names_first(ir::Expr e, size_t count) { return (e->axes & ir::first_axes(count)) != 0; }

}  // namespace settle::passes
