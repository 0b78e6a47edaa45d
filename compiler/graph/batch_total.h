// Sums a gradient over the batch without ever forming it for one sample.
#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/expr/build.h"

namespace settle::graph {

// Moves the sum over the batch inward, to the products of per-sample factors, so that an outer product
// becomes one contraction. Each such factor is replaced by 0 for a sample that does not count.
class BatchTotal {
 public:
  explicit BatchTotal(ir::Expr counts) : counts_(counts) {}

  ir::Array operator()(ir::Array array);

  // The per-sample factors so far. Where these are finite, a sample adds nothing that is not.
  const std::vector<ir::Array>& factors() const { return factors_; }

 private:
  ir::Expr total(ir::Expr e, const std::vector<ir::Index>& over);
  ir::Expr masked(ir::Expr factor);
  ir::Expr masked_product(std::vector<ir::Expr> factors);

  ir::Expr counts_;
  std::vector<ir::Array> factors_;
  std::unordered_map<ir::Array, ir::Array> totals_;
};

}  // namespace settle::graph
