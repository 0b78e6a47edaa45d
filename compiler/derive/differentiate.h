// Symbolic differentiation of indexed expressions, for one sample.
//
// Each array gets one adjoint or tangent array, so a derivative is about as large as what it came from. A
// null result is a structural zero. The branch that a `where` does not take adds nothing, not even a NaN. The
// results of loops and sums over the batch are held constant.
#pragma once

#include <span>
#include <vector>

#include "compiler/derive/partials.h"

namespace settle::derive {

// Reverse mode. `with_respect_to` holds Variable or Carried arrays, and each result is in the axes of its
// own.
std::vector<ir::Expr> gradient(ir::Expr scalar, std::span<const ir::Array> with_respect_to,
                               DerivativeRules rules = partials);

// Forward mode: how fast each output changes as `variables` move along `tangents`, which may be null.
std::vector<ir::Array> jvp(std::span<const ir::Array> outputs, std::span<const ir::Array> variables,
                           std::span<const ir::Array> tangents);

// The derivative of `e` by one of its reads, on which no array that it reads may depend.
ir::Expr derivative(ir::Expr e, ir::Expr element);

}  // namespace settle::derive
